package flinktuner;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.ServerSocket;
import java.net.Socket;

/**
 * Holds built state in a pod of its own, and is the listener against which a trial checks that it is cut off.
 * A request is one line. `put FILE SIZE` and the content get back the size that was stored, as a line.
 * `get FILE OFFSET` gets back the file's size as 8 bytes, or -1, and then its content from there.
 */
public final class StateKeeper {
    private static final String FILE = "[0-9a-f]{32}/\\w[\\w.-]*"; // the tuner makes the folders, with random names
    private static final int SYNC_BYTES = 32 << 20; // unwritten pages count against the pod's small limit

    public static void main(String[] args) throws IOException {
        ServerSocket probe = new ServerSocket(Integer.parseInt(args[2]));
        new Thread(() -> acceptAll(probe, null)).start();
        acceptAll(new ServerSocket(Integer.parseInt(args[1])), new File(args[0]));
    }

    private static void acceptAll(ServerSocket server, File folder) {
        try {
            while (true) {
                Socket socket = server.accept();
                new Thread(() -> serve(socket, folder)).start();
            }
        } catch (IOException broken) {
            Runtime.getRuntime().halt(1); // a probe that is closed would pass for isolation
        }
    }

    @SuppressWarnings("deprecation") // readLine takes one byte for a character, which is right here
    private static void serve(Socket socket, File folder) {
        try (Socket closing = socket) {
            DataInputStream in = new DataInputStream(socket.getInputStream());
            DataOutputStream out = new DataOutputStream(socket.getOutputStream());
            String[] request = String.valueOf(in.readLine()).split(" ");
            if (folder != null && request.length == 3 && request[1].matches(FILE)) {
                File file = new File(folder, request[1]);
                if (request[0].equals("get")) {
                    send(file, Long.parseLong(request[2]), out);
                } else if (file.createNewFile()) { // no trial can change what is there
                    out.writeBytes(store(file, Long.parseLong(request[2]), in) + "\n");
                }
            }
        } catch (IOException | NumberFormatException gone) {
            // The other side counts the bytes.
        }
    }

    private static void send(File file, long offset, DataOutputStream out) throws IOException {
        out.writeLong(file.isFile() ? file.length() : -1);
        try (RandomAccessFile content = new RandomAccessFile(file, "r")) {
            content.seek(offset);
            byte[] buffer = new byte[1 << 17];
            for (int count; (count = content.read(buffer)) > 0; ) {
                out.write(buffer, 0, count);
            }
        }
    }

    private static long store(File file, long size, DataInputStream in) throws IOException {
        try (RandomAccessFile content = new RandomAccessFile(file, "rw")) {
            byte[] buffer = new byte[1 << 17];
            for (long stored = 0; stored < size; stored += buffer.length) {
                int count = (int) Math.min(buffer.length, size - stored);
                in.readFully(buffer, 0, count);
                content.write(buffer, 0, count);
                if (stored % SYNC_BYTES == 0) {
                    content.getFD().sync();
                }
            }
            return content.length();
        }
    }
}
