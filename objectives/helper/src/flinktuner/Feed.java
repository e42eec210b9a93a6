package flinktuner;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.SplittableRandom;

/** Fills JSON templates. A row depends on its number alone. objectives/workloads/feed.py has the format. */
final class Feed {
    private static final DateTimeFormatter CLOCK =
            DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").withZone(ZoneOffset.UTC);
    private static final String LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    private static final long SCATTER_PRIME = 2654435761L;

    final double share;
    final long firstPosition;
    private final long epochMs;
    private final double eventMsPerPosition;
    private final long seed;
    private final String[][] parts;
    private final double[][][] arguments;

    Feed(List<String> lines) {
        String[] header = lines.get(0).split(" ");
        share = Double.parseDouble(header[0]);
        firstPosition = Long.parseLong(header[1]);
        epochMs = Long.parseLong(header[2]);
        eventMsPerPosition = Double.parseDouble(header[3]);
        seed = Long.parseLong(header[4]);
        parts = new String[lines.size() - 1][];
        arguments = new double[parts.length][][];
        for (int t = 0; t < parts.length; t++) {
            parts[t] = lines.get(t + 1).split("\t");
            arguments[t] = new double[parts[t].length][];
            for (int p = 1; p < parts[t].length; p += 2) {
                String[] words = parts[t][p].split(" ");
                parts[t][p] = words[0];
                arguments[t][p] = java.util.Arrays.stream(words).skip(1).mapToDouble(Double::parseDouble).toArray();
            }
        }
    }

    String render(long row) {
        int t = (int) (row % parts.length);
        SplittableRandom random = new SplittableRandom(seed + row);
        StringBuilder out = new StringBuilder(1024);
        long key = row;
        long ms = epochMs + (long) (row / share * eventMsPerPosition);
        for (int p = 0; p < parts[t].length; p++) {
            double[] a = arguments[t][p];
            if (a == null) {
                out.append(parts[t][p]);
                continue;
            }
            switch (parts[t][p]) {
                case "row": out.append(row); break;
                case "recent": out.append(row - draw(random, a[0], a[1])); break;
                case "key":
                    key = (row < a[2] ? row : draw(random, a[0], a[1])) * SCATTER_PRIME % (long) a[0];
                    out.append(key);
                    break;
                case "text": text(out, a[2] > 0 ? new SplittableRandom(key) : random, (int) a[0], (int) a[1]); break;
                case "late": ms -= random.nextDouble() < a[0] ? (long) a[1] : 0; break;
                case "epoch": out.append((ms + (long) a[0]) / (long) a[1]); break;
                case "clock": CLOCK.formatTo(Instant.ofEpochMilli(ms + (long) a[0]), out); break;
                default: throw new IllegalArgumentException(parts[t][p]);
            }
        }
        return out.toString();
    }

    private static long draw(SplittableRandom random, double count, double power) {
        return (long) (count * Math.pow(random.nextDouble(), power));
    }

    private static void text(StringBuilder out, SplittableRandom random, int length, int randomLength) {
        char[] text = new char[length];
        long bits = 0;
        for (int i = 0; i < length; i++) {
            bits = i % 10 == 0 ? random.nextLong() : bits >>> 6;
            text[i] = LETTERS.charAt(i < randomLength ? (int) (bits & 63) : i & 15);
        }
        out.append(text);
    }
}
