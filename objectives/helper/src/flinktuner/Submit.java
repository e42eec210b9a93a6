package flinktuner;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;

/** Runs the NUL-separated SQL statements of a file, all INSERTs as one job. An image needs no SQL client or Python. */
public final class Submit {
    public static void main(String[] args) throws Exception {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        String script = new String(Files.readAllBytes(Paths.get(args[0])), StandardCharsets.UTF_8);
        StatementSet job = tables.createStatementSet();
        for (String statement : script.split("\0")) {
            if (statement.regionMatches(true, 0, "INSERT", 0, 6)) {
                job.addInsertSql(statement);
            } else {
                tables.executeSql(statement);
            }
        }
        job.execute();
    }
}
