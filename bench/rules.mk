# The drivers of the peers in `make bench ARGS=locks`.

build/bench/ZooKeeperLocks.class: bench/locks/ZooKeeperLocks.java build/compat/zookeeper/jars.ok
	@echo "  JAVAC $@"; $(JAVAC) -cp 'build/compat/zookeeper/jars/*' -d $(@D) $<

build/bench/etcd-locks: $(wildcard bench/locks/etcd/*)
	@echo "  GO  $@"; cd bench/locks/etcd && CGO_ENABLED=0 go build -buildvcs=false -o $(CURDIR)/$@ .

lock-peers: build/bench/ZooKeeperLocks.class build/bench/etcd-locks build/compat/redis-server

lint: lint-bench
lint-bench: build/bench/ZooKeeperLocks.class
	! gofmt -l bench | grep .

.PHONY: lock-peers lint-bench
