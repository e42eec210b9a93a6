package flinktuner;

/** The numbers behind a script's key columns. objectives/workloads/feed.py explains the arguments. */
final class Keys {
    private static final int BLOCK = 1024;
    // While the state is built, one row in so many repeats a key, and each of the others brings a new one.
    private static final int REPEAT_EVERY = 10;

    private final long seed;
    private final long builtRows;

    Keys(long seed, long builtRows) {
        this.seed = seed;
        this.builtRows = builtRows;
    }

    /** From 0 up to 1. Columns that name the same `draw` get the same number in one row. */
    static double uniform(long seed, long row, double draw) {
        return (mix(mix(seed + row) + (long) draw) >>> 11) * 0x1.0p-53;
    }

    static long rank(double uniform, double count, double power) {
        return (long) (count * Math.pow(uniform, power));
    }

    long fixed(long row, double[] a) {
        double draw = a[0], naming = a[1], power = a[3], perRow = a[4], reach = a[5];
        long step = (long) (Math.min(row, builtRows) * perRow + 1e-6), walked = step - step / REPEAT_EVERY;
        boolean walking = row < builtRows && perRow > 0 && (a[2] == 0 || walked < a[2]);
        if (walking && step % REPEAT_EVERY != REPEAT_EVERY - 1) {
            return renamed(renamed((long) (walked * reach), draw, a[2]), naming, a[2]);
        }
        double count = walking || a[2] == 0 ? Math.max(1, walked) : a[2];
        return renamed(rank(uniform(seed, row, draw), count * reach, power), naming, a[2]);
    }

    long moving(long row, double[] a) {
        long newest = Math.max(0, (long) (row * a[1] + 1e-6) - (long) a[2]);
        return newest - rank(uniform(seed, row, a[0]), Math.min(a[3], newest + 1), a[4]);
    }

    /** Swaps keys within their block, differently for each `naming`. No key below `count` gets one above it. */
    static long renamed(long key, double naming, double count) {
        long start = key - key % BLOCK, size = count > start ? Math.min(BLOCK, (long) count - start) : BLOCK;
        long salt = mix(start + (long) naming * 31), x = key - start;
        if (naming == 0 || x >= size) {
            return key;
        }
        int bits = 64 - Long.numberOfLeadingZeros(size - 1);
        do {
            for (int round = 0; round < 3; round++) {
                x = (x + (salt >>> 16 * round)) * 0x2545F491L & (1L << bits) - 1;
                x ^= x >>> bits / 2 + 1;
            }
        } while (x >= size);
        return start + x;
    }

    private static long mix(long x) {
        x = (x ^ x >>> 30) * 0xBF58476D1CE4E5B9L + 0x9E3779B97F4A7C15L;
        x = (x ^ x >>> 27) * 0x94D049BB133111EBL;
        return x ^ x >>> 31;
    }
}
