# What `make bench` compares Rowlock with.

build/bench/slow_sync.so: bench/slow_sync.c
	$(PRELOADED)

editing-peers: build/compat/redis-server
	@scripts/install-mongodb build/bench/sharedb sharedb@7.0.0 sharedb-mongo@6.0.0 \
		sharedb-milestone-mongo@3.0.0 sharedb-redis-pubsub@5.1.0

test-programs: build/bench/slow_sync.so

build/bench/ZooKeeperLocks.class: bench/locks/ZooKeeperLocks.java build/compat/zookeeper/jars.ok
	@echo "  JAVAC $@"; $(JAVAC) -cp 'build/compat/zookeeper/jars/*' -d $(@D) $<

build/bench/etcd-locks: $(wildcard bench/locks/etcd/*)
	@echo "  GO  $@"; cd bench/locks/etcd && CGO_ENABLED=0 go build -buildvcs=false -o $(CURDIR)/$@ .

lock-peers: build/bench/ZooKeeperLocks.class build/bench/etcd-locks build/compat/redis-server

lint: lint-bench
lint-bench: build/bench/ZooKeeperLocks.class
	! gofmt -l bench | grep .

.PHONY: editing-peers lock-peers lint-bench
