package flinktuner;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;

/** Fills JSON templates. A row depends on its number alone. objectives/workloads/feed.py has the format. */
final class Feed {
    private static final String LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    private static final long SCATTER_PRIME = 2654435761L;

    final double share;
    final long firstPosition;
    private final long epochMs;
    private final double eventMsPerPosition;
    private final long seed;
    private final int roles;
    private final Keys keys;
    private final ChangeLog changes;
    private final Part[][] templates;

    /** Text as it is, or a slot with its arguments. */
    private static final class Part {
        String text;
        double[] arguments;
        DateTimeFormatter clock;
    }

    /** `built` is the position at which the state's build ended, or a huge one while it runs. */
    Feed(List<String> lines, long built) {
        String[] header = lines.get(0).split(" ");
        share = Double.parseDouble(header[0]);
        firstPosition = Long.parseLong(header[1]);
        epochMs = Long.parseLong(header[2]);
        eventMsPerPosition = Double.parseDouble(header[3]);
        seed = Long.parseLong(header[4]);
        roles = header.length > 5 ? Integer.parseInt(header[5]) : 1;
        long builtRows = (long) Math.ceil(built * share);
        keys = new Keys(seed, builtRows);
        changes = header.length > 6 ? new ChangeLog(seed, builtRows, numbers(header, 6)) : null;
        templates = lines.stream().skip(1).map(Feed::parse).toArray(Part[][]::new);
    }

    private static double[] numbers(String[] words, int from) {
        return Arrays.stream(words).skip(from).mapToDouble(Double::parseDouble).toArray();
    }

    private static Part[] parse(String template) {
        String[] pieces = template.split("\t");
        Part[] parts = new Part[pieces.length];
        for (int p = 0; p < parts.length; p++) {
            Part part = parts[p] = new Part();
            part.text = pieces[p];
            if (p % 2 == 1) {
                String[] words = pieces[p].split(" ");
                part.text = words[0].intern();
                if (part.text.equals("clock")) {
                    String pattern = new String(Base64.getDecoder().decode(words[1]), StandardCharsets.UTF_8);
                    part.clock = DateTimeFormatter.ofPattern(pattern, Locale.US).withZone(ZoneOffset.UTC);
                }
                part.arguments = numbers(words, part.clock == null ? 1 : 2);
            }
        }
        return parts;
    }

    /** All changes of one key come from one subtask, so that they stay in order. */
    boolean belongsTo(long row, int subtask, int subtasks) {
        return (changes == null ? row : changes.key(row)) % subtasks == subtask;
    }

    /** Hands over the row's records, each with its kind as Flink abbreviates it. An update may have two. */
    void records(long row, BiConsumer<String, String> out) {
        long earlier = changes == null ? -1 : changes.replaced(row);
        if (earlier < 0) {
            out.accept("+I", render(row));
        } else if (changes.deletes(row)) {
            out.accept("-D", render(earlier));
        } else {
            if (changes.retracts) {
                out.accept("-U", render(earlier));
            }
            out.accept("+U", render(row));
        }
    }

    String render(long row) {
        int variants = templates.length / roles;
        int variant = variants == 1 ? 0 : (int) (Keys.uniform(seed, row, 0) * variants);
        SplittableRandom random = new SplittableRandom(seed + row);
        StringBuilder out = new StringBuilder(1200);
        long key = row;
        long ms = epochMs + (long) (row / share * eventMsPerPosition);
        for (Part part : templates[(int) (row % roles) * variants + variant]) {
            double[] a = part.arguments;
            if (a == null) {
                out.append(part.text);
                continue;
            }
            switch (part.text) {
                case "row": out.append(row); break;
                case "recent": out.append(row - Keys.rank(random.nextDouble(), a[0], a[1])); break;
                case "key":
                    key = (row < a[2] ? row : Keys.rank(random.nextDouble(), a[0], a[1])) * SCATTER_PRIME % (long) a[0];
                    out.append(key);
                    break;
                case "fixed": key = keys.fixed(row, a); break;
                case "moving": key = keys.moving(row, a); break;
                case "changing": key = Keys.renamed(changes.key(row), a[0], a[1]); break;
                case "number": key = key % (long) a[0]; out.append((long) a[1] + (long) a[2] * key); break;
                case "between":
                    long units = (long) a[0] + (long) (random.nextDouble() * (a[1] - a[0] + 1));
                    out.append(java.math.BigDecimal.valueOf(units, (int) a[2]).toPlainString());
                    break;
                case "text": text(out, a[2] > 0 ? new SplittableRandom(key) : random, a); break;
                case "late": ms -= random.nextDouble() < a[0] ? (long) a[1] : 0; break;
                case "epoch": out.append((ms + (long) a[0]) / (long) a[1]); break;
                case "clock": part.clock.formatTo(Instant.ofEpochMilli(ms + (long) a[0]), out); break;
                default: throw new IllegalArgumentException(part.text);
            }
        }
        return out.toString();
    }

    private static void text(StringBuilder out, SplittableRandom random, double[] a) {
        char[] text = new char[(int) a[0]];
        int randomLength = (int) a[1], letters = a.length > 3 ? (int) a[3] : 64;
        long bits = 0;
        for (int i = 0; i < text.length; i++) {
            bits = i % 10 == 0 ? random.nextLong() : bits >>> 6;
            text[i] = LETTERS.charAt(i < randomLength ? (int) (bits & 63) * letters >>> 6 : i & 15);
        }
        out.append(text);
    }

    /** Prints the records of some rows: FILE BUILT FIRST COUNT. It needs nothing of Flink. */
    public static void main(String[] args) throws IOException {
        Feed feed = new Feed(Files.readAllLines(Paths.get(args[0]), StandardCharsets.UTF_8), Long.parseLong(args[1]));
        PrintStream out = new PrintStream(new java.io.BufferedOutputStream(System.out), false, "UTF-8");
        long first = Long.parseLong(args[2]);
        for (long row = first; row < first + Long.parseLong(args[3]); row++) {
            feed.records(row, (kind, json) -> out.println(kind + json));
        }
        out.flush();
    }
}
