import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.Callable;
import org.apache.flink.configuration.*;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.runtime.state.StateBackendLoader;
import org.apache.flink.runtime.util.bash.BashJavaUtils;
import org.apache.flink.runtime.util.config.memory.ManagedMemoryUtils;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** For each config folder named on standard input, prints what Flink's own code makes of it. Null is a refusal. */
public class FlinkOracle {
    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String folder = line;
            Configuration config = (Configuration) orNull(() -> GlobalConfiguration.loadConfiguration(folder));
            ClassLoader loader = FlinkOracle.class.getClassLoader();
            Map<String, Object> answer = new HashMap<>();
            answer.put("options", orNull(() -> config.toMap()));
            answer.put("memory", orNull(() -> resourceParameters(folder)));
            answer.put("backend", orNull(() -> StateBackendLoader.loadStateBackendFromConfig(config, loader, null).getName()));
            answer.put("compression", orNull(() -> config.get((ConfigOption<?>) rocksDb("RocksDBConfigurableOptions").getField("COMPRESSION_PER_LEVEL").get(null)).toString()));
            answer.put("interval_ms", orNull(() -> config.get(CheckpointingOptions.CHECKPOINTING_INTERVAL).toMillis()));
            answer.put("share", orNull(() -> ManagedMemoryUtils.convertToFractionOfSlot(ManagedMemoryUseCase.STATE_BACKEND, 1.0,
                    EnumSet.allOf(ManagedMemoryUseCase.class), new Configuration(), config, Optional.of(true), loader)));
            answer.put("cache", orNull(() -> capacity("calculateActualCacheCapacity", config)));
            answer.put("write_buffers", orNull(() -> capacity("calculateWriteBufferManagerCapacity", config)));
            System.out.println(new ObjectMapper().writeValueAsString(answer));
        }
    }

    /** What taskmanager.sh asks for before it starts the JVM. */
    static Object resourceParameters(String folder) throws Exception {
        Class<?> commands = Class.forName(BashJavaUtils.class.getName() + "$Command");
        Method method = BashJavaUtils.class.getDeclaredMethod("runCommand", commands, String[].class);
        method.setAccessible(true);
        Object command = Arrays.stream(commands.getEnumConstants())
                .filter(constant -> constant.toString().equals("GET_TM_RESOURCE_PARAMS")).findFirst().get();
        return method.invoke(null, command, new String[] {"--configDir", folder});
    }

    static Object capacity(String name, Configuration config) throws Exception {
        Class<?> options = rocksDb("RocksDBOptions");
        MemorySize total = (MemorySize) config.get((ConfigOption<?>) options.getField("FIX_PER_SLOT_MEMORY_SIZE").get(null));
        Method method = rocksDb("RocksDBMemoryControllerUtils").getDeclaredMethod(name, long.class, double.class);
        method.setAccessible(true);
        return method.invoke(null, total.getBytes(), config.get((ConfigOption<?>) options.getField("WRITE_BUFFER_RATIO").get(null)));
    }

    static Class<?> rocksDb(String name) throws Exception {
        try {
            return Class.forName("org.apache.flink.state.rocksdb." + name);
        } catch (ClassNotFoundException beforeFlink2) {
            return Class.forName("org.apache.flink.contrib.streaming.state." + name);
        }
    }

    static Object orNull(Callable<Object> question) {
        try {
            return question.call();
        } catch (Exception refused) {
            return null;
        }
    }
}
