// mode: compile
#pragma pack(2)
struct __attribute__((packed)) limited { int bits : 7; char more[2]; };
#pragma pack()
struct __attribute__((packed)) unlimited { int bits : 7; char more[2]; };
_Static_assert(sizeof(struct limited) == 4 && _Alignof(struct limited) == 2, "as gcc lays it out");
_Static_assert(sizeof(struct unlimited) == 3 && _Alignof(struct unlimited) == 1, "");
