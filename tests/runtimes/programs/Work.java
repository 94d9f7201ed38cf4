// Spends half a second in a method whose callers are inlined, and prints that thread's CPU time.
public class Work {
    static int sum;

    static void hot() {
        for (int i = 0; i < 2000; i++) {
            sum = sum * 31 + i % 7;
        }
    }

    static void inner() {
        hot();
    }

    static void outer() {
        for (int i = 0; i < 1000; i++) {
            inner();
        }
    }

    public static void main(String[] arguments) {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        while (threads.getCurrentThreadCpuTime() - start < 500_000_000) {
            outer();
        }
        System.out.println((threads.getCurrentThreadCpuTime() - start) / 1e9);
    }
}
