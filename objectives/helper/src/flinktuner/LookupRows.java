package flinktuner;

import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.table.types.logical.LogicalType;

/** Stands in for a lookup table. It answers every key at once, and always with the same generated row. */
public final class LookupRows extends LookupFunction {
    private final JsonRows rows;
    private final int[][] columns;
    private final RowData.FieldGetter[] keyParts;
    private transient Feed feed;

    LookupRows(JsonRows rows, LogicalType row, int[][] columns) {
        this.rows = rows;
        this.columns = columns;
        keyParts = new RowData.FieldGetter[columns.length];
        for (int part = 0; part < columns.length; part++) {
            keyParts[part] = RowData.createFieldGetter(row.getChildren().get(columns[part][0]), part);
        }
    }

    @Override
    public void open(FunctionContext context) throws Exception {
        feed = rows.open();
    }

    @Override
    public Collection<RowData> lookup(RowData key) throws IOException {
        GenericRowData found = (GenericRowData) rows.read(feed.render(Integer.toUnsignedLong(key.hashCode())));
        for (int part = 0; part < columns.length; part++) {
            Object value = keyParts[part].getFieldOrNull(key);
            // Flink reuses the memory behind the key, and the cache keeps the row.
            boolean isText = value instanceof StringData;
            found.setField(columns[part][0], isText ? StringData.fromString(value.toString()) : value);
        }
        return Collections.singletonList(found);
    }
}
