import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.*;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.FallbackKey;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** Prints every static ConfigOption of the given jars, one JSON object a line. Run by generate.py. */
public class DumpOptions {
    public static void main(String[] jars) throws Exception {
        for (String path : jars) {
            try (JarFile jar = new JarFile(path)) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    String name = entry.getName();
                    if (name.startsWith("org/apache/flink/") && name.endsWith(".class") && !name.contains("/shaded/")) {
                        dump(name.substring(0, name.length() - 6).replace('/', '.'));
                    }
                }
            }
        }
        System.exit(0);
    }

    static void dump(String className) throws Exception {
        try {
            Class<?> owner = Class.forName(className, false, DumpOptions.class.getClassLoader());
            for (Field field : owner.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) && field.getType() == ConfigOption.class) {
                    field.setAccessible(true);
                    print(owner, field, (ConfigOption<?>) field.get(null));
                }
            }
        } catch (LinkageError optionalDependencyMissing) {
            System.err.println("skipped " + className);
        }
    }

    static void print(Class<?> owner, Field field, ConfigOption<?> option) throws Exception {
        Class<?> type = (Class<?>) call(option, "getClazz");
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("key", option.key());
        facts.put("owner", owner.getName());
        facts.put("deprecated", field.isAnnotationPresent(Deprecated.class) || owner.isAnnotationPresent(Deprecated.class));
        facts.put("type", type.isEnum() ? "enum" : type.getSimpleName().toLowerCase(Locale.ROOT));
        facts.put("list", call(option, "isList"));
        List<String> values = new ArrayList<>();
        if (type.isEnum()) {
            // Flink matches an enum by toString(), which some of them override.
            for (Object constant : type.getEnumConstants()) values.add(constant.toString());
        }
        facts.put("values", values);
        List<String> aliases = new ArrayList<>();
        for (FallbackKey alias : option.fallbackKeys()) aliases.add(alias.getKey());
        facts.put("aliases", aliases);
        facts.put("default", text(option.defaultValue()));
        System.out.println(new ObjectMapper().writeValueAsString(facts));
    }

    static String text(Object value) {
        if (value instanceof MemorySize) return Long.toString(((MemorySize) value).getBytes());
        if (value instanceof java.time.Duration) return ((java.time.Duration) value).toMillis() + "ms";
        if (value instanceof List) {
            StringJoiner items = new StringJoiner(";");
            for (Object item : (List<?>) value) items.add(text(item));
            return items.toString();
        }
        return value == null || value instanceof Map ? null : value.toString();
    }

    static Object call(ConfigOption<?> option, String name) throws Exception {
        Method method = ConfigOption.class.getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(option);
    }
}
