//! What to add to a message about a name that is not known: the header that declares it, or a name
//! that is spelled almost the same.

use crate::prelude::*;

/// Each header, with those of its names that are most often used without it.
const HEADERS: &str = "\
stddef.h NULL size_t ptrdiff_t offsetof wchar_t max_align_t
stdbool.h bool true false
stdarg.h va_list va_start va_arg va_end va_copy
stdint.h int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t intmax_t uintmax_t \
    SIZE_MAX INT32_MAX INT32_MIN INT64_MAX INT64_MIN UINT8_MAX UINT16_MAX UINT32_MAX UINT64_MAX
limits.h CHAR_BIT CHAR_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX LLONG_MAX LLONG_MIN PATH_MAX
float.h FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON
stdio.h FILE EOF BUFSIZ stdin stdout stderr printf fprintf sprintf snprintf vprintf vfprintf vsnprintf scanf fscanf \
    sscanf puts fputs putchar getchar fgets fgetc fputc fopen fclose fread fwrite fflush fseek ftell perror
stdlib.h EXIT_SUCCESS EXIT_FAILURE malloc calloc realloc free exit abort atoi atol atof strtol strtoul strtod abs \
    qsort bsearch rand srand getenv system
string.h memcpy memmove memset memcmp memchr strlen strcpy strncpy strcat strncat strcmp strncmp strchr strrchr \
    strstr strtok strdup strerror
ctype.h isalnum isalpha isdigit islower isupper isspace isprint ispunct isxdigit tolower toupper
math.h sqrt pow exp log log2 log10 sin cos tan atan2 floor ceil round fabs fmod isnan isinf INFINITY NAN M_PI
assert.h assert static_assert
errno.h errno EINVAL ENOMEM ENOENT EINTR ERANGE
time.h time_t clock_t time clock strftime localtime
unistd.h ssize_t read write close sleep fork getpid";

/// The candidate that is nearest, if no more than about a third of the letters must change.
fn nearest<'a>(wrong: &str, candidates: impl Iterator<Item = &'a [u8]>) -> String {
    let (most, lower) = ((wrong.len() + 1) / 3, wrong.to_ascii_lowercase());
    let near_in_length = candidates.filter(|it| it.len().abs_diff(wrong.len()) <= most && wrong.len() <= 100);
    let names = near_in_length
        .filter_map(|it| str::from_utf8(it).ok())
        .filter(|&it| it != wrong && it.starts_with("__") == wrong.starts_with("__"));
    let scored = names.map(|name| (strsim::osa_distance(&lower, &name.to_ascii_lowercase()), name));
    let best = scored
        .min_by_key(|it| it.0)
        .filter(|&(distance, name)| distance <= most && distance < name.len().min(wrong.len()) - 1);
    best.map_or(String::new(), |(_, name)| format!("; did you mean '{name}'?"))
}

impl Parser {
    /// The end of a message, or nothing. Only names with a meaning that `fits` are offered.
    #[cold]
    pub(crate) fn suggest_name(&self, name: Name, fits: impl Fn(Meaning) -> bool) -> String {
        const MOST_CANDIDATES: usize = 10_000;
        let wrong = self.pp.names.text(name);
        let declares = |(header, names): (&'static str, &str)| names.split(' ').any(|it| it == wrong).then_some(header);
        if let Some(header) = HEADERS.lines().filter_map(|line| line.split_once(' ')).find_map(declares) {
            return format!("; did you forget to '#include <{header}>'?");
        }
        let bindings = self.scopes.all().iter().rev().take(MOST_CANDIDATES);
        let offered =
            bindings.filter(|it| !matches!(it.meaning, Meaning::Undeclared | Meaning::Tag) && fits(it.meaning));
        let keywords = ["return", "while", "unsigned", "struct", "static", "const", "double", "float", "void", "char"];
        nearest(
            &wrong,
            offered
                .map(|it| self.pp.names.bytes(it.name))
                .chain(keywords.map(str::as_bytes).into_iter().filter(|_| fits(Meaning::Typedef))),
        )
    }

    #[cold]
    pub(crate) fn suggest_member(&self, record: RecordId, name: Name) -> String {
        let (types, mut names, mut pending) = (&self.unit.types, Vec::new(), vec![record]);
        while let Some(record) = pending.pop() {
            for field in types.field_ids(record).map(|id| types.fields[id]) {
                match (field.name, types.kind(field.ty)) {
                    (Some(name), _) => names.push(self.pp.names.bytes(name)),
                    (None, TypeKind::Record(inner)) => pending.push(inner),
                    _ => {}
                }
            }
        }
        nearest(&self.pp.names.text(name), names.into_iter())
    }
}
