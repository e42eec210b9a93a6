package flinktuner;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.LatencyMarker;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/** Counts and drops rows, and reports when each marker arrives: by then the rows before it are processed. */
final class ProbeSink extends AbstractStreamOperator<RowData> implements OneInputStreamOperator<RowData, RowData> {
    private static final AtomicLong ROWS = new AtomicLong();

    @Override
    public void processElement(StreamRecord<RowData> row) {
        ROWS.incrementAndGet();
    }

    @Override
    public void processLatencyMarker(LatencyMarker marker) throws Exception {
        Exchange.report(marker.getMarkedTime() + " " + System.currentTimeMillis() + " " + ROWS.get());
    }
}
