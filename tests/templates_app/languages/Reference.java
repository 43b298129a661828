import com.fasterxml.jackson.databind.ObjectMapper;
import freemarker.cache.StringTemplateLoader;
import freemarker.template.Configuration;
import freemarker.template.TemplateExceptionHandler;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.velocity.VelocityContext;
import org.apache.velocity.app.VelocityEngine;
import org.apache.velocity.runtime.resource.loader.StringResourceLoader;
import org.apache.velocity.runtime.resource.util.StringResourceRepositoryImpl;

/** Renders with the real engines: a line of JSON in, a line of JSON out. */
public class Reference {
    public static void main(String[] arguments) throws IOException {
        Locale.setDefault(Locale.US);
        var json = new ObjectMapper();
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line; (line = in.readLine()) != null; ) {
            Case given = json.readValue(line, Case.class);
            var text = new StringWriter();
            try {
                if (given.engine.equals("velocity")) velocity(given, text);
                else freemarker(given, text);
                out.println(json.writeValueAsString(Map.of("text", text.toString())));
            } catch (Exception | StackOverflowError | org.apache.velocity.runtime.parser.TokenMgrError error) {
                out.println(json.writeValueAsString(Map.of("error", error.toString())));
            }
        }
    }

    public static class Case {
        public String engine;
        public Map<String, String> templates;
        public Map<String, Object> data;
    }

    static void velocity(Case given, Writer text) {
        var repository = new StringResourceRepositoryImpl();
        given.templates.forEach(repository::putStringResource);
        StringResourceLoader.setRepository(StringResourceLoader.REPOSITORY_NAME_DEFAULT, repository);
        // An engine remembers macros, so each case has its own.
        var engine = new VelocityEngine();
        engine.setProperty("resource.loaders", "string");
        engine.setProperty("resource.loader.string.class", StringResourceLoader.class.getName());
        engine.setProperty("parser.pool.size", 1);
        engine.getTemplate("main").merge(new VelocityContext(given.data), text);
    }

    static void freemarker(Case given, Writer text) throws Exception {
        var loader = new StringTemplateLoader();
        given.templates.forEach(loader::putTemplate);
        var configuration = new Configuration(Configuration.VERSION_2_3_31);
        configuration.setTemplateLoader(loader);
        configuration.setTagSyntax(Configuration.AUTO_DETECT_TAG_SYNTAX);
        configuration.setTimeZone(TimeZone.getTimeZone("Europe/Kiev"));
        configuration.setURLEscapingCharset("UTF-8");
        configuration.setTemplateExceptionHandler(TemplateExceptionHandler.RETHROW_HANDLER);
        configuration.setLogTemplateExceptions(false);
        configuration.setAttemptExceptionReporter((error, environment) -> {});
        configuration.getTemplate("main").process(given.data, text);
    }
}
