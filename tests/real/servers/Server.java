// Answers GET /N with a digest of N sorted numbers, until SIGTERM. The argument is the port.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

public class Server {
    static int digestOfSquares(long count) {
        return LongStream.range(0, count)
            .mapToObj(i -> Long.toString(i * i % 99991))
            .sorted()
            .collect(Collectors.joining(" "))
            .hashCode();
    }

    static void answer(HttpExchange exchange) throws IOException {
        long count = Long.parseLong(exchange.getRequestURI().getPath().substring(1));
        byte[] body = (digestOfSquares(count) + "\n").getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 128);
        server.createContext("/", Server::answer);
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
    }
}
