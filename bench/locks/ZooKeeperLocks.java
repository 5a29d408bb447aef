import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;

/**
 * What rowlock-load does for locks, through ZooKeeper's own client, with a session and a thread for each client.
 * Arguments: own-locks|one-lock NAME CLIENTS WARM_UP SECONDS ADDRESS...
 */
final class ZooKeeperLocks extends Thread {
    private static final int LINGER_EVERY = 8;
    private static final int PATIENCE_MS = 30_000;
    private static final byte[] NO_DATA = {};

    private static final AtomicBoolean isHeld = new AtomicBoolean();
    private static final AtomicLong verified = new AtomicLong();
    private static volatile boolean isMeasuring;
    private static volatile boolean isEnding;
    private static volatile ZooKeeperLocks lastHolder;
    private static volatile String lastTicket = "";

    private final ZooKeeper session;
    private final String parent;
    private final boolean isContended;
    private final List<Long> latencies = new ArrayList<>();

    private ZooKeeperLocks(String address, String parent, boolean isContended) throws Exception {
        CountDownLatch connected = new CountDownLatch(1);
        session = new ZooKeeper(address, PATIENCE_MS, event -> {
            if (event.getState() == KeeperState.SyncConnected) connected.countDown();
        });
        connected.await();
        this.parent = parent;
        this.isContended = isContended;
    }

    private static void require(boolean condition, String problem) {
        if (!condition) throw new IllegalStateException(problem);
    }

    private void awaitTurn(String ticket) throws Exception {
        for (;;) {
            List<String> queue = session.getChildren(parent, false);
            Collections.sort(queue);
            int place = queue.indexOf(ticket);
            require(place >= 0, "a ticket is missing from the queue");
            if (place == 0) return;
            CountDownLatch changed = new CountDownLatch(1);
            try {
                session.getData(parent + "/" + queue.get(place - 1), event -> changed.countDown(), null);
                changed.await();
            } catch (KeeperException.NoNodeException gone) {
                // The queue has moved on meanwhile.
            }
        }
    }

    /** Returns whether it was a hand-off. During the warm-up a holder lingers now and then, so that a second would be seen. */
    private boolean takeTheLock() throws Exception {
        String path = session.create(parent + "/t", NO_DATA, Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL_SEQUENTIAL);
        String ticket = path.substring(parent.length() + 1);
        awaitTurn(ticket);
        require(!isHeld.getAndSet(true), "granted while another client holds the lock");
        require(ticket.compareTo(lastTicket) > 0, "granted out of turn");
        boolean isHandOff = lastHolder != this;
        lastHolder = this;
        lastTicket = ticket;
        if (!isMeasuring && verified.get() % LINGER_EVERY == 0) Thread.sleep(1);
        isHeld.set(false);
        session.delete(path, 0);
        return isHandOff;
    }

    /** A node that is left over fails the creation, and one that is missing the deletion. */
    private boolean takeOwnLock() throws Exception {
        session.delete(session.create(parent + "/" + getName(), NO_DATA, Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL), 0);
        return true;
    }

    @Override
    public void run() {
        try {
            while (!isEnding) {
                long began = System.nanoTime();
                if (!(isContended ? takeTheLock() : takeOwnLock())) continue;
                verified.incrementAndGet();
                if (isMeasuring) latencies.add(System.nanoTime() - began);
            }
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private static void sleepFor(String seconds) throws InterruptedException {
        Thread.sleep(Math.round(1000 * Double.parseDouble(seconds)));
    }

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        List<String> addresses = List.of(args).subList(5, args.length);
        List<ZooKeeperLocks> clients = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(args[2]); i++) {
            clients.add(new ZooKeeperLocks(addresses.get(i % addresses.size()), "/" + args[1], args[0].equals("one-lock")));
        }
        clients.get(0).session.create("/" + args[1], NO_DATA, Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);

        clients.forEach(Thread::start);
        sleepFor(args[3]);
        long cpuBefore = cpuNanos();
        long began = System.nanoTime();
        isMeasuring = true;
        sleepFor(args[4]);
        isMeasuring = false;
        double seconds = (System.nanoTime() - began) / 1e9;
        long cpu = cpuNanos() - cpuBefore;
        isEnding = true;

        List<Long> all = new ArrayList<>();
        for (ZooKeeperLocks client : clients) {
            client.join(PATIENCE_MS);
            require(!client.isAlive(), "stalled: a client never got its lock");
            all.addAll(client.latencies);
        }
        require(!all.isEmpty(), "stalled: nothing was granted during the measurement");
        // One after the other, each would take a tenth of a second.
        List<Thread> closers = clients.stream().map(client -> new Thread(client::close)).toList();
        closers.forEach(Thread::start);
        Collections.sort(all);
        System.out.printf(Locale.ROOT, "{\"acks_per_s\":%.1f,\"p50_ms\":%.3f,\"p99_ms\":%.3f,\"load_cpu_us_per_ack\":%.2f,\"verified\":%d}%n",
                all.size() / seconds, all.get(all.size() / 2) / 1e6, all.get((int) (all.size() * 0.99)) / 1e6, cpu / 1e3 / all.size(), verified.get());
    }

    private void close() {
        try {
            session.close();
        } catch (InterruptedException failure) {
            throw new IllegalStateException(failure);
        }
    }
}
