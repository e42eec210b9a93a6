package flinktuner;

import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.LatencyMarker;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/**
 * Emits one table's rows in order, none before it is due, and a marker every few positions of the log.
 * It does one step for each tick of its input, so back pressure and checkpoints work as for any source.
 */
final class PacedSource extends AbstractStreamOperator<RowData> implements OneInputStreamOperator<Long, RowData> {
    // Tables share one log, so while catching up none runs far ahead of the others.
    private static final Map<PacedSource, Long> POSITIONS = new ConcurrentHashMap<>();
    private static final long MAX_LEAD = 2000;
    private static final OperatorID ORIGIN = new OperatorID(0, 0);
    private static final Map<String, RowKind> KINDS =
            Arrays.stream(RowKind.values()).collect(Collectors.toMap(RowKind::shortString, kind -> kind));

    private final String feedFile;
    private final JsonRows rows;
    private transient Feed feed;
    private transient String segment;
    private transient long startMs, from, to, stride, row, marker;
    private transient double msPerPosition;
    private transient int subtask, subtasks;

    PacedSource(String feedFile, JsonRows rows) {
        this.feedFile = feedFile;
        this.rows = rows;
    }

    @Override
    public void open() throws Exception {
        feed = rows.open();
        subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        subtasks = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
        marker = to + 1;
        Exchange.report("source " + feedFile + " " + subtask + " " + getOperatorID());
    }

    @Override
    public void close() {
        POSITIONS.remove(this);
    }

    @Override
    public void processElement(StreamRecord<Long> tick) throws Exception {
        if (marker > to) {
            awaitSegment();
            return;
        }
        while (row / feed.share < marker && !feed.belongsTo(row, subtask, subtasks)) {
            row++;
        }
        double position = Math.min(row / feed.share, marker);
        if (startMs + (position - from) * msPerPosition > System.currentTimeMillis()) {
            Thread.sleep(2);
        } else if (position < marker) {
            feed.records(row, this::emit);
            row++;
        } else {
            POSITIONS.put(this, marker);
            if (marker > Collections.min(POSITIONS.values()) + MAX_LEAD) {
                Thread.sleep(2);
                return;
            }
            output.emitLatencyMarker(new LatencyMarker(marker, ORIGIN, subtask));
            marker += stride;
        }
    }

    private void awaitSegment() throws Exception {
        String line = Exchange.read("schedule").get(0);
        if (line.equals(segment)) {
            Thread.sleep(10);
            return;
        }
        segment = line;
        String[] fields = line.split(" ");
        startMs = Long.parseLong(fields[0]);
        from = Long.parseLong(fields[1]);
        to = Long.parseLong(fields[2]);
        stride = Long.parseLong(fields[3]);
        msPerPosition = Double.parseDouble(fields[4]);
        marker = from + stride;
        row = (long) Math.ceil(Math.max(from, feed.firstPosition) * feed.share);
    }

    private void emit(String kind, String json) {
        RowData record = rows.read(json);
        record.setRowKind(KINDS.get(kind));
        output.collect(new StreamRecord<>(record));
    }

    @Override
    public void processLatencyMarker(LatencyMarker ignored) {}
}
