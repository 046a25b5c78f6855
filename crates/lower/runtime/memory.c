/* The runtime of managed memory: a collector that marks and sweeps, and a pool.
 *
 * briskcc compiles this into each object that needs it. The functions are static, so the quick paths are inlined
 * and the unused ones dropped; the state is weak, so a program has one heap. It includes no header, which lets
 * it compile for any target with no C library at hand.
 *
 * A small object is a cell in a block, and all the cells of a block have one size. A cell starts with the address
 * of its layout. Allocation bumps a cursor through a stretch of cells that the last collection did not mark, so
 * there is no sweep of its own. Any word may be given to the collector as a pointer: it looks up what is there. */

typedef __SIZE_TYPE__ size_t;

void *calloc(size_t, size_t);
void *realloc(void *, size_t);
int posix_memalign(void **, size_t, size_t);
void free(void *);
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
char *getenv(const char *);
long write(int, const void *, size_t);
_Noreturn void abort(void);

#define SLOW __attribute__((noinline))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum {
    WORD = sizeof(void *),
    BLOCK = 32 << 10,
    ARENA_BITS = 20,
    /* Two levels of this many bits cover 48-bit addresses. */
    MAP_BITS = 14,
    SMALLEST_CELL = 16,
    /* Up to here there is a class for each multiple of a word, and then four for each doubling. */
    LARGEST_EXACT_CELL = 128,
    LARGEST_CELL = 4096,
    CLASSES = 37,
    /* Between collections the heap grows by three times what is live, within these limits, or else it doubles. */
    LEAST_GROWTH = 4 << 20,
    AMPLE_GROWTH = 32 << 20,
    /* How many objects are on their way into the cache while one is scanned. */
    FETCHED_AHEAD = 16,
    CHUNK = 256 << 10,
    MOST_SPARE_CHUNKS = 64,
    POISON = 0xdb,
};

/* Evenly spaced pointers in an object. A layout is a list of runs that ends with one of no stride. */
struct run {
    size_t offset, stride, count;
};

/* A link in a chain of roots. Compiled code makes these. */
struct roots {
    struct roots *previous;
    const struct run *layout;
    char *object;
};

extern struct roots *__brisk_stack_roots, *__brisk_static_roots;

struct block {
    /* In the list of all blocks in use, or of the empty ones. */
    struct block *next;
    struct block *next_with_room;
    /* The cell size is zero in an empty block. */
    unsigned cell, cells, reciprocal, marked;
    unsigned char marks[BLOCK / SMALLEST_CELL];
    /* It puts the first object, which follows its layout, on a multiple of 16. */
    size_t padding;
    char data[];
};

struct size_class {
    /* The zeroed cells that are being handed out. */
    char *cursor, *limit;
    /* The search for more goes on from this cell of this block. */
    struct block *block;
    size_t searched;
};

struct large {
    size_t size : 63, marked : 1;
    const struct run *layout;
    char data[];
};

/* An object whose pointers have yet to be followed. The word before it is its layout. */
struct pending {
    char *object;
    size_t size;
};

/* What comes before an object in the pool that holds managed pointers. */
struct pooled {
    struct pooled *previous;
    size_t size, padding;
    const struct run *layout;
};

struct chunk {
    struct chunk *previous;
    char *end;
    /* The last object with pointers in the chunks before. */
    struct pooled *earlier;
    size_t padding;
    char data[];
};

/* The number in the name changes with the layout, so that objects of different versions do not mix them up. */
#define heap __brisk_heap_1
__attribute__((weak)) struct {
    struct size_class classes[CLASSES];
    char *pool_cursor, *pool_limit;
    /* The bytes handed out since the last collection, and how many may be. */
    size_t allocated, allowance, live;
    enum { UNKNOWN, CALM, STRESSED } mood;
    struct block *blocks, *empty_blocks;
    struct large **large;
    size_t large_count, large_room;
    struct pending *pending;
    size_t pending_count, pending_room;
    struct chunk *chunk, *spare_chunks;
    size_t spare_count;
    struct pooled *pooled;
    /* Whether each stretch of addresses is an arena, which is a row of blocks. */
    unsigned char *arenas[1 << MAP_BITS];
} heap;

SLOW _Noreturn static void out_of_memory(void) {
    static const char message[] = "out of managed memory\n";
    write(2, message, sizeof message - 1);
    abort();
}

static inline size_t larger(size_t one, size_t other) {
    return one > other ? one : other;
}

static void *checked(void *memory) {
    if (!memory) out_of_memory();
    return memory;
}

SLOW static void *grown(void *array, size_t *room, size_t item) {
    *room = 2 * *room + 256;
    return checked(realloc(array, *room * item));
}

static inline size_t measure(size_t fixed, size_t stride, size_t count) {
    size_t bytes;
    if (unlikely(__builtin_mul_overflow(stride, count, &bytes) || bytes >> 48)) out_of_memory();
    return fixed + bytes;
}

/* Marking */

static struct large *find_large(char *address) {
    size_t low = 0, high = heap.large_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct large *large = heap.large[middle];
        if ((size_t)address < (size_t)large->data) high = middle;
        else if ((size_t)address > (size_t)large->data + large->size) low = middle + 1;
        else return large;
    }
    return 0;
}

/* A pointer just past an object counts as one into it. */
static inline void mark(char *address) {
    size_t arena = (size_t)address >> ARENA_BITS;
    unsigned char *map = arena >> 2 * MAP_BITS ? 0 : heap.arenas[arena >> MAP_BITS];
    struct pending found;
    if (map && map[arena & ((1 << MAP_BITS) - 1)]) {
        struct block *block = (struct block *)((size_t)address & -(size_t)BLOCK);
        size_t offset = (size_t)address - (size_t)block->data - WORD;
        size_t number = offset * block->reciprocal >> 32;
        if (offset >= BLOCK || number >= block->cells || block->marks[number]) return;
        block->marks[number] = 1;
        block->marked++;
        found = (struct pending){block->data + number * block->cell + WORD, block->cell - WORD};
    } else {
        struct large *large = find_large(address);
        if (!large || large->marked) return;
        large->marked = 1;
        found = (struct pending){large->data, large->size};
    }
    if (heap.pending_count == heap.pending_room) heap.pending = grown(heap.pending, &heap.pending_room, sizeof found);
    heap.pending[heap.pending_count++] = found;
}

SLOW static void scan(const struct run *layout, char *object, size_t size) {
    for (; layout->stride; layout++) {
        size_t offset = layout->offset;
        for (size_t left = layout->count; left && offset + WORD <= size; left--, offset += layout->stride) {
            char *address = *(char **)(object + offset);
            if (address) mark(address);
        }
    }
}

static void scan_chain(struct roots *link) {
    for (; link; link = link->previous) scan(link->layout, link->object, -1);
}

/* Marks all that the pending objects reach. Waiting for memory would be most of that, so they pass through a queue. */
static void trace(void) {
    struct pending queue[FETCHED_AHEAD];
    for (size_t taken = 0, given = 0;; taken++) {
        for (; heap.pending_count && given - taken < FETCHED_AHEAD; given++) {
            queue[given % FETCHED_AHEAD] = heap.pending[--heap.pending_count];
            __builtin_prefetch(queue[given % FETCHED_AHEAD].object - WORD);
        }
        if (taken == given) return;
        struct pending next = queue[taken % FETCHED_AHEAD];
        const struct run *layout = ((const struct run **)next.object)[-1];
        if (layout) scan(layout, next.object, next.size);
    }
}

/* Collecting */

static inline size_t class_of(size_t cell) {
    if (cell <= LARGEST_EXACT_CELL) return cell / WORD;
    size_t shift = 61 - __builtin_clzll(cell - 1);
    return 4 * shift - 7 + ((cell - 1) >> shift);
}

static inline size_t cell_of(size_t class) {
    return class <= LARGEST_EXACT_CELL / WORD ? class * WORD : (5 + (class - 1) % 4) << ((class + 3) / 4);
}

static int by_address(const void *left, const void *right) {
    size_t one = *(const size_t *)left, other = *(const size_t *)right;
    return (one > other) - (one < other);
}

/* Makes a use of a dead object show at once. */
static void poison(struct block *block) {
    for (size_t number = 0; number < block->cells; number++) {
        size_t *cell = (size_t *)(block->data + number * block->cell);
        if (!block->marks[number] && (cell[0] || cell[1] != -1ul / 255 * POISON)) {
            __builtin_memset(cell, POISON, block->cell);
            cell[0] = 0;
        }
    }
}

static void sweep_blocks(void) {
    __builtin_memset(heap.classes, 0, sizeof heap.classes);
    for (struct block **link = &heap.blocks, *block; (block = *link);) {
        if (heap.mood == STRESSED) poison(block);
        heap.live += (size_t)block->marked * block->cell;
        if (!block->marked) {
            *link = block->next;
            block->cell = block->cells = 0;
            block->next = heap.empty_blocks;
            heap.empty_blocks = block;
            continue;
        }
        if (block->marked < block->cells) {
            struct size_class *class = &heap.classes[class_of(block->cell)];
            block->next_with_room = class->block;
            class->block = block;
        }
        link = &block->next;
    }
}

static void sweep_large(void) {
    size_t kept = 0;
    for (size_t number = 0; number < heap.large_count; number++) {
        struct large *large = heap.large[number];
        if (large->marked) {
            large->marked = 0;
            heap.live += large->size;
            heap.large[kept++] = large;
        } else {
            free(large);
        }
    }
    heap.large_count = kept;
}

SLOW static size_t collect(void) {
    if (heap.mood == UNKNOWN) {
        const char *setting = getenv("BRISK_GC_STRESS");
        heap.mood = setting && *setting && *setting != '0' ? STRESSED : CALM;
    }
    for (struct block *block = heap.blocks; block; block = block->next) {
        __builtin_memset(block->marks, 0, block->cells);
        block->marked = 0;
    }
    if (heap.large_count) qsort(heap.large, heap.large_count, WORD, by_address);
    scan_chain(__brisk_stack_roots);
    scan_chain(__brisk_static_roots);
    for (struct pooled *pooled = heap.pooled; pooled; pooled = pooled->previous)
        scan(pooled->layout, (char *)(pooled + 1), pooled->size);
    trace();
    heap.live = heap.allocated = 0;
    sweep_blocks();
    sweep_large();
    size_t growth = 3 * heap.live < AMPLE_GROWTH ? 3 * heap.live : AMPLE_GROWTH;
    heap.allowance = heap.mood == STRESSED ? 0 : larger(larger(growth, LEAST_GROWTH), heap.live);
    return heap.live;
}

static inline void safe_point(void) {
    if (unlikely(heap.allocated >= heap.allowance)) collect();
}

/* Allocating */

static void add_arena(void) {
    void *memory;
    if (posix_memalign(&memory, 1 << ARENA_BITS, 1 << ARENA_BITS)) out_of_memory();
    size_t arena = (size_t)memory >> ARENA_BITS;
    if (arena >> 2 * MAP_BITS) out_of_memory();
    unsigned char **map = &heap.arenas[arena >> MAP_BITS];
    if (!*map) *map = checked(calloc(1 << MAP_BITS, 1));
    (*map)[arena & ((1 << MAP_BITS) - 1)] = 1;
    for (size_t offset = 1 << ARENA_BITS; offset;) {
        struct block *block = (struct block *)((char *)memory + (offset -= BLOCK));
        block->cell = block->cells = block->reciprocal = 0;
        block->next = heap.empty_blocks;
        heap.empty_blocks = block;
    }
}

/* All its cells are zero. */
static struct block *new_block(size_t cell) {
    if (!heap.empty_blocks) add_arena();
    struct block *block = heap.empty_blocks;
    heap.empty_blocks = block->next;
    __builtin_memset(block, 0, BLOCK);
    block->cell = cell;
    /* The last byte stays free, so that a pointer past the last object is still in the block. */
    block->cells = (BLOCK - 1 - sizeof *block) / cell;
    block->reciprocal = 0xffffffffu / cell + 1;
    block->next = heap.blocks;
    return heap.blocks = block;
}

/* Gives a class a stretch of zeroed cells. */
SLOW static void refill(struct size_class *class, size_t cell) {
    safe_point();
    size_t most = heap.mood == STRESSED ? 1 : -1, first = 0, count = 0;
    struct block *block;
    for (; (block = class->block); class->block = block->next_with_room, class->searched = 0) {
        for (first = class->searched; first < block->cells && block->marks[first];) first++;
        while (first + count < block->cells && !block->marks[first + count] && count < most) count++;
        if (count) break;
    }
    if (block) {
        __builtin_memset(block->data + first * cell, 0, count * cell);
        class->searched = first + count;
    } else {
        block = new_block(cell);
        first = 0, count = block->cells < most ? block->cells : most;
    }
    class->cursor = block->data + first * cell;
    class->limit = class->cursor + count * cell;
    heap.allocated += count * cell;
}

SLOW static void *allocate_large(const struct run *layout, size_t size) {
    safe_point();
    struct large *large = checked(calloc(sizeof *large + size, 1));
    large->layout = layout, large->size = size;
    if (heap.large_count == heap.large_room) heap.large = grown(heap.large, &heap.large_room, WORD);
    heap.large[heap.large_count++] = large;
    heap.allocated += size;
    return large->data;
}

/* `align` is 8 or 16. Every class above the exact ones has cells of a multiple of 16. */
static inline void *allocate(const struct run *layout, size_t size, size_t align) {
    size_t needed = (size + !size + WORD + align - 1) & -align;
    if (needed > LARGEST_CELL) return allocate_large(layout, size);
    size_t number = class_of(needed), cell = cell_of(number);
    struct size_class *class = &heap.classes[number];
    if (unlikely(class->cursor == class->limit)) refill(class, cell);
    char *start = class->cursor;
    class->cursor = start + cell;
    *(const struct run **)start = layout;
    return start + WORD;
}

/* The pool */

SLOW static void add_chunk(size_t size) {
    struct chunk *chunk = heap.spare_chunks;
    if (chunk && size <= CHUNK) {
        heap.spare_chunks = chunk->previous;
        heap.spare_count--;
    } else {
        size = larger(size, CHUNK);
        chunk = checked(realloc(0, sizeof *chunk + size));
        chunk->end = chunk->data + size;
    }
    chunk->previous = heap.chunk, chunk->earlier = heap.pooled;
    heap.chunk = chunk, heap.pool_cursor = chunk->data, heap.pool_limit = chunk->end;
}

static inline void *pool_allocate(const struct run *layout, size_t size, size_t align) {
    size_t header = layout ? sizeof(struct pooled) : 0, needed = header + ((size + !size + WORD - 1) & -WORD);
    if (unlikely(needed + align - WORD > (size_t)heap.pool_limit - (size_t)heap.pool_cursor)) add_chunk(needed);
    char *start = heap.pool_cursor + ((size_t)heap.pool_cursor & (align - WORD));
    heap.pool_cursor = start + needed;
    if (layout) {
        *(struct pooled *)start = (struct pooled){heap.pooled, size, 0, layout};
        heap.pooled = (struct pooled *)start;
    }
    return __builtin_memset(start + header, 0, size);
}

static inline void *pool_mark(void) {
    return heap.pool_cursor;
}

static void pool_release(void *mark) {
    struct chunk *chunk;
    while ((chunk = heap.chunk) && ((size_t)mark < (size_t)chunk->data || (size_t)mark > (size_t)chunk->end)) {
        heap.chunk = chunk->previous, heap.pooled = chunk->earlier;
        if (chunk->end - chunk->data == CHUNK && heap.spare_count < MOST_SPARE_CHUNKS) {
            chunk->previous = heap.spare_chunks;
            heap.spare_chunks = chunk;
            heap.spare_count++;
        } else {
            free(chunk);
        }
    }
    while (chunk && heap.pooled != chunk->earlier && (size_t)heap.pooled >= (size_t)mark)
        heap.pooled = heap.pooled->previous;
    heap.pool_cursor = chunk ? mark : 0, heap.pool_limit = chunk ? chunk->end : 0;
}
