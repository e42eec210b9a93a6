package flinktuner;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.JsonRowDataDeserializationSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;

/** Turns a feed's JSON into Flink's rows. A type that JSON cannot hold is NULL. */
final class JsonRows implements Serializable {
    // Subtasks share the templates, which lie on the heap under test.
    private static final Map<String, Feed> FEEDS = new HashMap<>();

    private final String feedFile;
    private final DeserializationSchema<RowData> json;

    JsonRows(String feedFile, LogicalType row, TypeInformation<RowData> type) {
        this.feedFile = feedFile;
        json = new JsonRowDataDeserializationSchema((RowType) readable(row), type, false, false, TimestampFormat.SQL);
    }

    private static LogicalType readable(LogicalType type) {
        switch (type.getTypeRoot().name()) {
            case "ROW":
                return new RowType(((RowType) type).getFields().stream()
                        .map(field -> new RowType.RowField(field.getName(), readable(field.getType())))
                        .collect(Collectors.toList()));
            case "ARRAY":
                return new ArrayType(readable(type.getChildren().get(0)));
            case "MAP":
                LogicalType key = type.getChildren().get(0);
                return key.is(LogicalTypeFamily.CHARACTER_STRING)
                        ? new MapType(key, readable(type.getChildren().get(1))) : new NullType();
            case "MULTISET": case "RAW": case "VARIANT": case "BITMAP": case "STRUCTURED_TYPE":
                return new NullType();
            default:
                return type;
        }
    }

    Feed open() throws Exception {
        json.open(null);
        synchronized (FEEDS) {
            if (!FEEDS.containsKey(feedFile)) {
                FEEDS.put(feedFile, new Feed(Exchange.read(feedFile), Long.parseLong(Exchange.read("built").get(0))));
            }
            return FEEDS.get(feedFile);
        }
    }

    RowData read(String text) {
        try {
            return json.deserialize(text.getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
