package flinktuner;

import java.io.IOException;
import java.net.URI;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalDataOutputStream;
import org.apache.flink.core.fs.local.LocalFileSystem;

/**
 * `throttled:` paths are local files whose writers share one bandwidth, as uploads to remote storage do.
 * Their contents can be dropped, because an upload takes neither the TaskManager's disk nor its page cache.
 * The storage also fails on demand, which restarts any job inside its living TaskManager.
 */
public final class ThrottledStorage implements FileSystemFactory {
    private static final long SLACK_NANOS = 10_000_000;
    private final AtomicLong busyUntil = new AtomicLong(Long.MIN_VALUE);
    private double nanosPerByte;
    private boolean keepsContents;

    @Override public String getScheme() { return "throttled"; }

    @Override
    public void configure(Configuration config) {
        nanosPerByte = 1e9 / Double.parseDouble(config.getString("flink-tuner.checkpoint-bandwidth", "Infinity"));
        keepsContents = Boolean.parseBoolean(config.getString("flink-tuner.keep-checkpoints", "false"));
    }

    @Override
    public FileSystem create(URI ignored) {
        return new LocalFileSystem() {
            @Override public URI getUri() { return URI.create("throttled:///"); }

            @Override
            public boolean mkdirs(Path path) throws IOException {
                if (Exchange.has("fail-checkpoints")) {
                    throw new IOException("flink-tuner restarts the job");
                }
                return super.mkdirs(path);
            }

            @Override
            public FSDataOutputStream create(Path path, WriteMode mode) throws IOException {
                super.create(path, mode).close();
                double nanos = Exchange.has("unthrottled") ? 0 : nanosPerByte;
                return new LocalDataOutputStream(pathToFile(path)) {
                    private long dropped;

                    @Override public long getPos() throws IOException { return super.getPos() + dropped; }
                    @Override public void write(byte[] bytes) throws IOException { write(bytes, 0, bytes.length); }

                    @Override
                    public void write(byte[] bytes, int offset, int length) throws IOException {
                        long now = System.nanoTime();
                        long done = busyUntil.updateAndGet(t -> Math.max(t, now - SLACK_NANOS) + (long) (length * nanos));
                        LockSupport.parkNanos(done - now);
                        if (keepsContents) {
                            super.write(bytes, offset, length);
                        } else {
                            dropped += length;
                        }
                    }
                };
            }
        };
    }
}
