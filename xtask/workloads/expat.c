/* Wraps each line of a large text in an element, and parses that document several times. */
#include "workload.h"
#include "expat.h"

static unsigned long elements, attributes, characters;

static void start(void *unused, const char *name, const char **pairs) {
    for (elements++; *pairs; pairs += 2) attributes += strlen(pairs[1]);
}

static void data(void *unused, const char *text, int length) { characters += length; }

int main(int argc, char **argv) {
    size_t size;
    char *text = slurp(argv[1], &size), *document = malloc(8 * size), *end = document;
    end += sprintf(end, "<file xmlns:n='urn:numbers'><line>");
    for (size_t i = 0, line = 0; i < size; i++) {
        if (text[i] == '\n') end += sprintf(end, "</line>\n<line n:number='%zu' offset='%zu'>", ++line, i);
        else if (text[i] == '<') end += sprintf(end, "&lt;");
        else if (strchr("&>", text[i])) end += sprintf(end, "&#%d;", text[i]);
        else if (text[i] >= ' ') *end++ = text[i];
    }
    end += sprintf(end, "</line></file>");
    for (int round = 0; round < 6; round++) {
        XML_Parser parser = round % 2 ? XML_ParserCreateNS(NULL, ':') : XML_ParserCreate(NULL);
        XML_SetStartElementHandler(parser, start);
        XML_SetCharacterDataHandler(parser, data);
        CHECK(XML_Parse(parser, document, end - document, 1) == XML_STATUS_OK);
        XML_ParserFree(parser);
    }
    printf("%lu %lu %lu\n", elements, attributes, characters);
    return 0;
}
