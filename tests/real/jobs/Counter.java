import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Collection;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;

/**
 * A job as a user might have one: it overrides a RocksDB option in code, and calls the systems named in its
 * arguments (HOST:PORT, or a file to make) from both the JobManager and the TaskManager.
 */
public class Counter {
    public static void main(String[] args) throws Exception {
        if (!args[0].equals("--host")) {
            throw new IllegalArgumentException("the arguments did not arrive as given: " + String.join(" ", args));
        }
        call(args);
        Configuration own = new Configuration();
        own.setString("state.backend.rocksdb.options-factory", Buffers.class.getName());
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(own);
        DataGeneratorSource<Long> numbers = new DataGeneratorSource<>(n -> {
            if (n == 100) call(args);
            return n;
        }, Long.MAX_VALUE, RateLimiterStrategy.perSecond(500), Types.LONG);
        env.fromSource(numbers, WatermarkStrategy.noWatermarks(), "numbers")
                .keyBy(n -> n % 50_000).reduce(Long::sum).sinkTo(new DiscardingSink<>());
        env.execute("counter");
    }

    private static void call(String[] targets) {
        for (String target : targets) {
            try (Socket socket = new Socket()) {
                if (target.startsWith("/")) {
                    new File(target).createNewFile();
                } else if (target.contains(":")) {
                    socket.connect(new InetSocketAddress(target.split(":")[0], Integer.parseInt(target.split(":")[1])), 2000);
                }
            } catch (IOException unreachable) {
                System.err.println("could not reach " + target);
            }
        }
    }

    public static class Buffers implements RocksDBOptionsFactory {
        @Override public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> toClose) { return options; }

        @Override
        public ColumnFamilyOptions createColumnOptions(ColumnFamilyOptions options, Collection<AutoCloseable> toClose) {
            return options.setWriteBufferSize(7 << 20);
        }
    }

    /** Stands for a production system. */
    public static class Server {
        public static void main(String[] args) throws IOException {
            try (ServerSocket server = new ServerSocket(9092)) {
                System.out.println("listening");
                while (true) {
                    server.accept().close();
                    System.out.println("called");
                }
            }
        }
    }
}
