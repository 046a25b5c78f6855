// A device's registers are accessed one at a time.
// targets: aarch64
// mode: assembly
// lacks: ldp
// lacks: stp
long reads(volatile long *p) { return p[0] - p[1]; }
void writes(volatile long *p, long a, long b) { p[0] = a, p[1] = b; }
