package flinktuner;

import java.util.Collection;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;
import org.rocksdb.RocksDB;

/**
 * Shrinks a miniature's arena blocks, for which Flink has no option. Each state that is written holds one, so
 * blocks of the full size would take much of a small cache. RocksDB 6 makes them an eighth of the write buffer,
 * which has shrunk already. Later versions cap that at 1 MiB.
 */
@SuppressWarnings("deprecation") // the only name that both Flink 1.20 and 2.x have
public final class SmallArenas implements org.apache.flink.contrib.streaming.state.RocksDBOptionsFactory {
    @Override public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> ignored) { return options; }

    @Override
    public ColumnFamilyOptions createColumnOptions(ColumnFamilyOptions options, Collection<AutoCloseable> ignored) {
        long most = RocksDB.rocksdbVersion().getMajor() > 6 ? (1 << 20) / Long.getLong("flinktuner.scale") : Long.MAX_VALUE;
        return options.setArenaBlockSize(Math.min(options.writeBufferSize() / 8, most));
    }
}
