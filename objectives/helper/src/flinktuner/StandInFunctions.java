package flinktuner;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.AggregateFunction;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.table.types.inference.TypeInference;

/** Functions with the types of a user's function and no code. The planner gets these in place of the user's. */
public final class StandInFunctions {
    // A function must be serialisable and its types are not, so it holds their index.
    private static final List<TypeInference> TYPES = new ArrayList<>();

    private static int keep(TypeInference types) {
        TYPES.add(types);
        return TYPES.size() - 1;
    }

    public static final class Scalar extends ScalarFunction {
        private final int types;

        public Scalar(TypeInference types) { this.types = keep(types); }
        public Object eval(Object... arguments) { throw new UnsupportedOperationException(); }
        @Override public boolean supportsConstantFolding() { return false; }
        @Override public TypeInference getTypeInference(DataTypeFactory factory) { return TYPES.get(types); }
    }

    public static final class Table extends TableFunction<Object> {
        private final int types;

        public Table(TypeInference types) { this.types = keep(types); }
        public void eval(Object... arguments) { throw new UnsupportedOperationException(); }
        @Override public TypeInference getTypeInference(DataTypeFactory factory) { return TYPES.get(types); }
    }

    public static final class Aggregate extends AggregateFunction<Object, Object> {
        private final int types;

        public Aggregate(TypeInference types) { this.types = keep(types); }
        public void accumulate(Object accumulator, Object... arguments) { throw new UnsupportedOperationException(); }
        @Override public Object createAccumulator() { throw new UnsupportedOperationException(); }
        @Override public Object getValue(Object accumulator) { throw new UnsupportedOperationException(); }
        @Override public TypeInference getTypeInference(DataTypeFactory factory) { return TYPES.get(types); }
    }
}
