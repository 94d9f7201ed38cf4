// Spends half a second in a method whose callers are inlined, and prints that thread's CPU time.
public class Work {
    static int sum;
    static String first = "a".repeat(500) + "b";
    static String second = "a".repeat(500) + "c";

    static void hot() {
        for (int i = 0; i < 10; i++) {
            sum += first.compareTo(second); // its compiled code pushes a register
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
