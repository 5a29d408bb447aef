# The stock Redis and ZooKeeper clients, and the drivers that use them, in build/compat.

COMPAT_FAMILIES := redis zookeeper

# Short runs are faster without the optimising compiler.
BRIEF_JVM := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

# Dependencies' manifests and annotations name classes that are not shipped, hence -path and -classfile.
JAVAC := javac $(BRIEF_JVM:%=-J%) -encoding UTF-8 -proc:none -Xlint:all,-path,-classfile -Werror
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check

build/compat/%/jars.ok: tests/compat/pom.xml
	@echo "Installing the Java clients for $* under $(@D)"; rm -rf $(@D)/jars
	@MAVEN_OPTS="$(BRIEF_JVM) $$MAVEN_OPTS" flock $< mvn --batch-mode --quiet -Dstyle.color=never --file $< -P $* \
	    org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies \
	    -DoutputDirectory=$(CURDIR)/$(@D)/jars
	@touch $@

$(foreach family,$(COMPAT_FAMILIES),\
    $(eval build/compat/$(family)/classes.ok: $(wildcard tests/compat/*.java tests/compat/$(family)/*.java)))

build/compat/%/classes.ok: build/compat/%/jars.ok
	@echo "  JAVAC $(@D)"; rm -rf $(@D)/classes
	@$(if $(filter %.java,$^),$(JAVAC) -cp '$(@D)/jars/*' -d $(@D)/classes $(filter %.java,$^))
	@touch $@

build/compat/python.ok: tests/compat/requirements.txt
	@echo "Installing redis-py and kazoo under build/compat/python"
	@python3 -m venv --clear build/compat/python
	@build/compat/python/bin/python $(PIP_INSTALL) --requirement $<
	@touch $@

# All of Debian's redis-server but the service is this link: the program goes by its name.
build/compat/redis-server:
	@mkdir -p $(@D); ln -sf "$$(command -v redis-check-rdb)" $@

COMPAT_CLASSES := $(COMPAT_FAMILIES:%=build/compat/%/classes.ok)

compat-clients: $(COMPAT_CLASSES) build/compat/python.ok build/compat/redis-server
compat-programs: compat-clients build/tests/rowlock

build/ruff/bin/ruff: build/compat/python.ok
	@echo "Installing ruff under build/ruff: it lints Python"
	@build/compat/python/bin/python $(PIP_INSTALL) --upgrade --target build/ruff ruff==0.17.8
	@touch $@

# Compiling the Java drivers lints them.
lint: lint-compat
lint-compat: $(COMPAT_CLASSES) build/ruff/bin/ruff
	build/ruff/bin/ruff check --quiet --no-cache --select E,F,W,B --line-length 160 .

.PHONY: compat-clients compat-programs lint-compat
