package flinktuner;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsWritingMetadata;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.PartialCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.cache.DefaultLookupCache;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.RowKind;

/** The `flink-tuner` connector: paced input when read, generated rows when looked up, a probe when written. */
public final class TrialTables implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    // Not ChangelogMode.upsert(): in 2.x its deletes are key-only, which the planner fails on below a watermark.
    private static final ChangelogMode UPSERT = ChangelogMode.newBuilder()
            .addContainedKind(RowKind.INSERT).addContainedKind(RowKind.UPDATE_AFTER).addContainedKind(RowKind.DELETE).build();

    @Override public String factoryIdentifier() { return "flink-tuner"; }
    @Override public Set<ConfigOption<?>> requiredOptions() { return Collections.emptySet(); }
    @Override public Set<ConfigOption<?>> optionalOptions() { return Collections.emptySet(); }
    @Override public DynamicTableSource createDynamicTableSource(Context table) { return new Source(table, table.getPhysicalRowDataType()); }
    @Override public DynamicTableSink createDynamicTableSink(Context table) { return new Sink(table); }

    private static Map<String, DataType> metadata(Context table) {
        Map<String, DataType> types = new LinkedHashMap<>();
        for (Column column : table.getCatalogTable().getResolvedSchema().getColumns()) {
            if (column instanceof Column.MetadataColumn) {
                types.put(((Column.MetadataColumn) column).getMetadataKey().orElse(column.getName()), column.getDataType());
            }
        }
        return types;
    }

    private static ChangelogMode changelog(Context table, ChangelogMode otherwise) {
        String mode = table.getCatalogTable().getOptions().getOrDefault("changelog", "");
        return mode.equals("upsert") ? UPSERT : mode.equals("all") ? ChangelogMode.all() : otherwise;
    }

    private static DataStream<RowData> chained(DataStream<RowData> stream) {
        ((PhysicalTransformation<?>) stream.getTransformation()).setChainingStrategy(ChainingStrategy.ALWAYS);
        return stream;
    }

    private static final class Source implements ScanTableSource, LookupTableSource, SupportsReadingMetadata {
        private final DynamicTableFactory.Context table;
        private DataType produced;

        Source(DynamicTableFactory.Context table, DataType produced) {
            this.table = table;
            this.produced = produced;
        }

        @Override public DynamicTableSource copy() { return new Source(table, produced); }
        @Override public String asSummaryString() { return "paced"; }
        @Override public ChangelogMode getChangelogMode() { return changelog(table, ChangelogMode.insertOnly()); }
        @Override public Map<String, DataType> listReadableMetadata() { return metadata(table); }
        @Override public void applyReadableMetadata(List<String> keys, DataType type) { produced = type; }

        private String feedFile() { return table.getCatalogTable().getOptions().get("feed"); }

        @Override
        public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext lookup) {
            LogicalType row = produced.getLogicalType();
            LookupRows rows = new LookupRows(new JsonRows(feedFile(), row, lookup.createTypeInformation(produced)), row, lookup.getKeys());
            Map<String, String> options = table.getCatalogTable().getOptions();
            return options.containsKey("lookup.cache")
                    ? PartialCachingLookupProvider.of(rows, DefaultLookupCache.fromConfig(Configuration.fromMap(options)))
                    : LookupFunctionProvider.of(rows);
        }

        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext scan) {
            TypeInformation<RowData> type = scan.createTypeInformation(produced);
            PacedSource paced = new PacedSource(feedFile(), new JsonRows(feedFile(), produced.getLogicalType(), type));
            return new DataStreamScanProvider() {
                @Override public boolean isBounded() { return false; }

                @Override
                public DataStream<RowData> produceDataStream(ProviderContext ids, StreamExecutionEnvironment env) {
                    return chained(env.fromSequence(0, Long.MAX_VALUE / 2).transform("paced", type, paced));
                }
            };
        }
    }

    private static final class Sink implements DynamicTableSink, SupportsWritingMetadata {
        private final DynamicTableFactory.Context table;

        Sink(DynamicTableFactory.Context table) { this.table = table; }

        @Override public DynamicTableSink copy() { return new Sink(table); }
        @Override public String asSummaryString() { return "probe"; }
        @Override public Map<String, DataType> listWritableMetadata() { return metadata(table); }
        @Override public void applyWritableMetadata(List<String> keys, DataType type) {}

        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            boolean upserts = Boolean.parseBoolean(table.getCatalogTable().getOptions().get("upserts"));
            return requested.equals(ChangelogMode.insertOnly()) && !upserts ? requested : changelog(table, UPSERT);
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context sink) {
            return new DataStreamSinkProvider() {
                @Override
                public DataStreamSink<?> consumeDataStream(ProviderContext ids, DataStream<RowData> rows) {
                    return chained(rows.transform("probe", rows.getType(), new ProbeSink())).sinkTo(new DiscardingSink<>());
                }
            };
        }
    }
}
