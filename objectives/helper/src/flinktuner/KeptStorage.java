package flinktuner;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileStatus;
import org.apache.flink.core.fs.local.LocalFileSystem;

/** `kept://HOST:PORT/FOLDER/FILE` is a file that a StateKeeper holds. It offers only what a restore needs. */
public final class KeptStorage implements FileSystemFactory {
    private static final int TIMEOUT_MS = 60_000;

    @Override public String getScheme() { return "kept"; }

    @Override
    public FileSystem create(URI any) {
        return new LocalFileSystem() {
            @Override public URI getUri() { return any.resolve("/"); }
            @Override public FSDataInputStream open(Path path) throws IOException { return new Download(path); }
            @Override public FSDataInputStream open(Path path, int ignored) throws IOException { return open(path); }

            @Override
            public FileStatus getFileStatus(Path path) throws IOException {
                boolean isFolder = path.depth() == 1;
                try (Download file = isFolder ? null : new Download(path)) {
                    return new LocalFileStatus(pathToFile(path), this) {
                        @Override public Path getPath() { return path; }
                        @Override public boolean isDir() { return isFolder; }
                        @Override public long getLen() { return isFolder ? 0 : file.size; }
                    };
                }
            }
        };
    }

    private static final class Download extends FSDataInputStream {
        private final URI uri;
        private Socket socket;
        private DataInputStream in;
        private long size, position;

        Download(Path path) throws IOException {
            uri = path.toUri();
            connect();
        }

        private void connect() throws IOException {
            socket = new Socket();
            socket.connect(new InetSocketAddress(uri.getHost(), uri.getPort()), TIMEOUT_MS);
            socket.setSoTimeout(TIMEOUT_MS);
            socket.getOutputStream().write(("get " + uri.getPath().substring(1) + " " + position + "\n").getBytes("UTF-8"));
            in = new DataInputStream(new BufferedInputStream(socket.getInputStream(), 1 << 17));
            size = in.readLong();
            if (size < 0) {
                close();
                throw new FileNotFoundException("The state pod has no such file");
            }
        }

        @Override public long getPos() { return position; }
        @Override public void close() throws IOException { socket.close(); }

        @Override
        public void seek(long wanted) throws IOException {
            if (wanted != position) {
                close();
                position = wanted;
                connect();
            }
        }

        @Override
        public int read() throws IOException {
            if (position >= size) {
                return -1;
            }
            position++;
            return in.readUnsignedByte();
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            if (position >= size) {
                return length == 0 ? 0 : -1;
            }
            int count = in.read(bytes, offset, length);
            if (count < 0) {
                throw new EOFException("The state pod sent only a part of a file");
            }
            position += count;
            return count;
        }
    }
}
