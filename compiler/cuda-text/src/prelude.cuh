// Integers are held unsigned, so that they wrap, and are read as signed where that matters.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

template <int Bytes> struct Sized { using Signed = i64; using Word = uint4; };
template <> struct Sized<1> { using Signed = i8; using Word = u8; };
template <> struct Sized<2> { using Signed = i16; using Word = u16; };
template <> struct Sized<4> { using Signed = i32; using Word = u32; };
template <> struct Sized<8> { using Signed = i64; using Word = uint2; };
template <class T> using Signed = typename Sized<sizeof(T)>::Signed;

#define DDA_INLINE __device__ __forceinline__
template <class T> DDA_INLINE T umin(T a, T b) { return a < b ? a : b; }
template <class T> DDA_INLINE T umax(T a, T b) { return a < b ? b : a; }
template <class T> DDA_INLINE T smin(T a, T b) { return Signed<T>(a) < Signed<T>(b) ? a : b; }
template <class T> DDA_INLINE T smax(T a, T b) { return Signed<T>(a) < Signed<T>(b) ? b : a; }
// The assembler may not wrap a 16-bit negation, so the empty `asm` keeps that in 32 bits.
template <class T> DDA_INLINE T negative(T a) {
    if (sizeof(T) != 2) return T(0 - a);
    u32 word = 0u - u32(a);
    asm("" : "+r"(word));
    return T(word);
}
template <class T> DDA_INLINE T sabs(T a) { return Signed<T>(a) < 0 ? negative(a) : a; }
template <class T> DDA_INLINE T quotient(T a, T b) { return b == 0 ? T(0) : T(a / b); }
template <class T> DDA_INLINE bool product_overflows(T a, T b) { return __mul64hi(a, b) != i64(a * b) >> 63; }

// `dda_sub_umin` is the lesser of `a - b` and `c`, and `dda_halves_umin` that of each 16-bit half of two words.
// From sm_90 on each is one instruction, as long as the compiler does not share the difference.
#if __CUDA_ARCH__ >= 900
#define DDA_EXTREME(op, ptx) \
    template <class T> DDA_INLINE T dda_sub_##op(T a, T b, T c) { \
        asm("{.reg .b32 d; sub.u32 d, %1, %2; " ptx "32 %0, d, %3;}" : "=r"(a) : "r"(a), "r"(b), "r"(c)); \
        return a; \
    } \
    template <class T> DDA_INLINE T dda_halves_##op(T a, T b) { \
        asm(ptx "16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b)); \
        return a; \
    }
#else
#define DDA_EXTREME(op, ptx) \
    template <class T> DDA_INLINE T dda_sub_##op(T a, T b, T c) { return op(a - b, c); } \
    template <class T> DDA_INLINE T dda_halves_##op(T a, T b) { \
        return op(u16(a), u16(b)) | T(op(u16(a >> 16), u16(b >> 16))) << 16; \
    }
#endif
DDA_EXTREME(umin, "min.u") DDA_EXTREME(umax, "max.u") DDA_EXTREME(smin, "min.s") DDA_EXTREME(smax, "max.s")
#undef DDA_EXTREME

// From sm_90 on, a launch may overlap the one before it up to here, and may let the next do so from here on.
__attribute__((unused)) DDA_INLINE void follow_last_launch(__attribute__((unused)) bool lets_next_start) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (lets_next_start) asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// The same bits as another type.
template <class To, class From> DDA_INLINE To bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// A float as an integer from `least` to `most`, rounded towards zero. NaN gives 0.
template <class T, class F> DDA_INLINE T saturate(F x, T least, T most) {
    return x != x ? T(0) : x <= F(least) ? least : x >= F(most) ? most : T(x);
}

// Adjacent elements, which move to and from memory in words of up to 16 bytes.
template <class T, int N> struct Run { T at[N]; };
template <class T, int N> struct __attribute__((may_alias)) Words {
    using Word = typename Sized<sizeof(T) * N>::Word;
    Word at[sizeof(T) * N / sizeof(Word)];
};

// These take a memory as an array of `T`, and start at element `index + offset`.
template <class T> DDA_INLINE T *element(void *memory, i64 index, i64 offset) {
    return (T *)memory + index + offset;
}
template <class T, int N> DDA_INLINE Run<T, N> load(void *memory, i64 index, i64 offset) {
    const Words<T, N> words = *(const Words<T, N> *)element<T>(memory, index, offset);
    return bits<Run<T, N>>(words);
}
template <class T> DDA_INLINE T load(void *memory, i64 index, i64 offset) {
    return load<T, 1>(memory, index, offset).at[0];
}
template <class T, class... Ts> DDA_INLINE void store(void *memory, i64 index, i64 offset, Ts... values) {
    constexpr int N = sizeof...(Ts);
    *(Words<T, N> *)element<T>(memory, index, offset) = bits<Words<T, N>>(Run<T, N>{{T(values)...}});
}
#undef DDA_INLINE
