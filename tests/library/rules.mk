build/tests/library/services: build/sanitized/tests/library/services.o build/sanitized/librowlock-core.a
	$(LINK) $(SANITIZED) $(QUICK_LINK)

test-programs: build/tests/library/services
