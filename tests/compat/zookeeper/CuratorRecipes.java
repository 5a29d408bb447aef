import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryForever;

/**
 * Adds to a counter under each recipe until /stop exists, and prints how often.
 * The counters are written without a version, so only the recipe keeps an update from being lost.
 */
public final class CuratorRecipes {
    private static final int CLIENTS = 3;

    private interface Recipe {
        void guard(CuratorFramework client, Callable<?> work) throws Exception;
    }

    private static void underMutex(CuratorFramework client, Callable<?> work) throws Exception {
        InterProcessMutex mutex = new InterProcessMutex(client, "/locks/mutex");
        mutex.acquire();
        work.call();
        mutex.release();
    }

    private static void asLeader(CuratorFramework client, Callable<?> work) throws Exception {
        try (LeaderLatch latch = new LeaderLatch(client, "/locks/latch")) {
            latch.start();
            latch.await();
            work.call();
        }
    }

    private static Object add(CuratorFramework client, String counter) throws Exception {
        int value = Integer.parseInt(new String(client.getData().forPath(counter), StandardCharsets.UTF_8));
        Thread.sleep(20);
        return client.setData().forPath(counter, Integer.toString(value + 1).getBytes(StandardCharsets.UTF_8));
    }

    private static String run(String address, String counter, Recipe recipe) throws Exception {
        byte[] credentials = ("curator:" + System.getenv("TOKEN")).getBytes(StandardCharsets.UTF_8);
        try (CuratorFramework client = CuratorFrameworkFactory.builder()
                .connectString(address).authorization("digest", credentials).retryPolicy(new RetryForever(50)).build()) {
            client.start();
            int count = 0;
            for (; client.checkExists().forPath("/stop") == null; count++) {
                recipe.guard(client, () -> add(client, counter));
            }
            return counter + " " + count;
        }
    }

    public static void main(String[] arguments) {
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<String>> results = new ArrayList<>();
        for (int i = 0; i < CLIENTS; i++) {
            results.add(threads.submit(() -> orExit(() -> run(arguments[0], "/mutex", CuratorRecipes::underMutex))));
            results.add(threads.submit(() -> orExit(() -> run(arguments[0], "/latch", CuratorRecipes::asLeader))));
        }
        for (Future<String> result : results) {
            System.out.println(orExit(result::get));
        }
        threads.shutdown();
    }

    private static String orExit(Callable<String> work) {
        try {
            return work.call();
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1);
            return null;
        }
    }
}
