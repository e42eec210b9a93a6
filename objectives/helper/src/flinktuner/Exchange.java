package flinktuner;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;

/** The folder through which the tuner and the job talk. */
final class Exchange {
    private static final String FOLDER = System.getenv("FLINK_TUNER_EXCHANGE");
    private static FileOutputStream probe;

    static Path path(String name) {
        return Paths.get(FOLDER, name);
    }

    static List<String> read(String name) throws IOException {
        return Files.readAllLines(path(name), StandardCharsets.UTF_8);
    }

    static boolean has(String name) {
        return Files.exists(path(name));
    }

    static synchronized void report(String line) throws IOException {
        if (probe == null) {
            probe = new FileOutputStream(path("probe").toFile(), true);
        }
        probe.write((line + "\n").getBytes(StandardCharsets.UTF_8));
    }
}
