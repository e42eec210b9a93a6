package flinktuner;

/**
 * Says which key each row of a change log is about, and which earlier row it replaces, with no memory: a source
 * that is restored from a savepoint must retract exactly what another process once emitted.
 *
 * The first rows insert one key each. After them, rows take turns in lanes. Each lane goes round its own range of
 * keys, so the row before is known, and a lane with few keys makes them hot. The last lanes only insert new keys.
 */
final class ChangeLog {
    private static final int MOST_LANES = 100;

    final boolean retracts;
    private final long seed, inserted, count;
    private final double deleteChance;
    private final int lanes, changingLanes;
    private final long[] firstKeys;

    ChangeLog(long seed, long builtRows, double[] a) {
        this.seed = seed;
        retracts = a[0] > 0;
        count = a[1] > 0 ? (long) a[1] : builtRows;
        inserted = Math.min(count, builtRows);
        double updates = a[3], deletes = a[4], changing = updates + 2 * deletes;
        changingLanes = (int) Math.min(count, Math.round(MOST_LANES * changing));
        lanes = changingLanes == 0 ? 1 : (int) Math.max(changingLanes, Math.round(changingLanes / changing));
        // Only a key that is present can be deleted.
        deleteChance = deletes == 0 ? 0 : Math.min(0.99, deletes / (updates + deletes));
        firstKeys = new long[changingLanes + 1];
        for (int lane = 1; lane <= changingLanes; lane++) {
            firstKeys[lane] = lane + Keys.rank((double) lane / changingLanes, count - changingLanes, a[2]);
        }
    }

    long key(long row) {
        if (row < inserted) {
            return row;
        }
        int lane = (int) ((row - inserted) % lanes);
        long turn = (row - inserted) / lanes;
        if (lane >= changingLanes) {
            return count + turn * (lanes - changingLanes) + lane - changingLanes;
        }
        return firstKeys[lane] + turn % (firstKeys[lane + 1] - firstKeys[lane]);
    }

    /** The row that holds the key's present values, or -1 if the key is absent. */
    long replaced(long row) {
        long earlier = before(row);
        return earlier >= 0 && deletes(earlier) ? -1 : earlier;
    }

    boolean deletes(long row) {
        return Keys.uniform(seed, row, -1) < deleteChance && replaced(row) >= 0;
    }

    private long before(long row) {
        int lane = (int) ((row - inserted) % lanes);
        if (row < inserted || lane >= changingLanes) {
            return -1;
        }
        long earlier = row - lanes * (firstKeys[lane + 1] - firstKeys[lane]);
        return earlier >= inserted ? earlier : key(row) < inserted ? key(row) : -1;
    }
}
