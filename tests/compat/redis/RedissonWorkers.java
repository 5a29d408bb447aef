import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RAtomicLong;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisException;
import org.redisson.config.Config;
import org.redisson.config.Protocol;

/** Two Redisson clients, one for each protocol, contend for each kind of lock. See clients.test.js. */
public final class RedissonWorkers {
    private static final long LEASE_MS = 9000;
    private static final long PAUSE_MS = 60;

    private static final List<Thread> threads = new ArrayList<>();
    private static Path stopFile;

    private interface Turn {
        void take() throws Exception;
    }

    private RedissonWorkers() {}

    private static RedissonClient connect(String address, Protocol protocol) {
        Config config = new Config().setProtocol(protocol).setLockWatchdogTimeout(LEASE_MS).setNettyThreads(2);
        config.setPassword(System.getenv("TOKEN")).useSingleServer().setAddress("redis://" + address);
        return Redisson.create(config);
    }

    /** Only for what may be done twice. */
    private static <T> T insist(Callable<T> call) throws Exception {
        while (true) {
            try {
                return call.call();
            } catch (RedisException e) {
                Thread.sleep(PAUSE_MS);
            }
        }
    }

    private static void start(Turn turn) {
        Thread thread = new Thread(() -> {
            try {
                while (!Files.exists(stopFile)) {
                    turn.take();
                    Thread.sleep(PAUSE_MS);
                }
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        });
        threads.add(thread);
        thread.start();
    }

    /** An acquisition whose answer was lost has left a hold too. */
    private static void release(RLock lock) throws Exception {
        while (insist(lock::isHeldByCurrentThread)) {
            try {
                lock.unlock();
            } catch (RedisException | IllegalMonitorStateException e) {
                Thread.sleep(PAUSE_MS);
            }
        }
    }

    private static void holding(RLock lock, Turn section) throws Exception {
        if (insist(() -> lock.tryLock(1, TimeUnit.SECONDS))) {
            section.take();
        }
        release(lock);
    }

    private static void count(RedissonClient client, String name, Object fence) throws Exception {
        RAtomicLong counter = client.getAtomicLong("count:" + name);
        long next = insist(counter::get) + 1;
        Thread.sleep(PAUSE_MS / 2);
        insist(() -> {
            counter.set(next);
            return null;
        });
        System.out.println(name + " " + next + " " + fence);
    }

    private static void readTwice(RedissonClient client) throws Exception {
        RAtomicLong counter = client.getAtomicLong("count:write-lock");
        long first = insist(counter::get);
        Thread.sleep(PAUSE_MS / 2);
        System.out.println("read-lock " + (insist(counter::get) - first));
    }

    private static void contend(RedissonClient client) {
        RFencedLock fenced = client.getFencedLock("fenced");
        start(() -> holding(client.getLock("plain"), () -> count(client, "lock", "")));
        start(() -> holding(client.getFairLock("fair"), () -> count(client, "fair-lock", "")));
        start(() -> holding(client.getReadWriteLock("shared").writeLock(), () -> count(client, "write-lock", "")));
        start(() -> holding(client.getReadWriteLock("shared").readLock(), () -> readTwice(client)));
        start(() -> {
            Long fence = insist(() -> fenced.tryLockAndGetToken(1, TimeUnit.SECONDS));
            if (fence != null) {
                count(client, "fenced-lock", fence);
            }
            release(fenced);
        });
        start(() -> System.out.println("atomic-long " + insist(client.getAtomicLong("ids")::incrementAndGet)));
    }

    /** Says for how many leases a lock has been kept from a rival, or -1 if the rival got it. */
    private static void outlastLease(RedissonClient holder, RedissonClient rival) {
        holder.getLock("kept").lock();
        long sinceNs = System.nanoTime();
        start(() -> {
            long leases = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - sinceNs) / LEASE_MS;
            System.out.println("watchdog " + (insist(rival.getLock("kept")::tryLock) ? -1 : leases));
            Thread.sleep(5 * PAUSE_MS);
        });
    }

    public static void main(String[] args) throws InterruptedException {
        stopFile = Path.of(args[1]);
        RedissonClient first = connect(args[0], Protocol.RESP2);
        RedissonClient second = connect(args[0], Protocol.RESP3);
        outlastLease(first, second);
        contend(first);
        contend(second);
        for (Thread thread : threads) {
            thread.join();
        }
        System.exit(0);
    }
}
