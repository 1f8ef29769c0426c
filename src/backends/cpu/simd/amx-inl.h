// Intel's matrix unit. It reads the words and panels that the vector kernels do, and is written in
// assembly because GCC's intrinsics do not tell the compiler which memory they touch.

#if defined(TAPETUM_SIMD_AMX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_AMX_INL_H
#undef TAPETUM_SIMD_AMX_INL_H
#else
#define TAPETUM_SIMD_AMX_INL_H
#endif

#include "backends/cpu/simd/dot-inl.h"
#include "backends/cpu/simd/rows.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

/// A register is a square of words with this side, so one step takes this many levels.
inline constexpr int64_t kAmxSide = 16;
/// Four registers hold a square of sums with this side.
inline constexpr int64_t kAmxSums = 2 * kAmxSide;

/// The calling thread's matrix registers, for as long as this lives.
template <Format kFormat>
class AmxSums {
 public:
  HWY_INLINE AmxSums() {}
  AmxSums(const AmxSums&) = delete;
  AmxSums& operator=(const AmxSums&) = delete;
  // Released registers cost a switch of threads nothing.
  HWY_INLINE ~AmxSums() { asm volatile("tilerelease"); }

  /// Starts sums of up to kAmxSums rows and of one or two vectors, from `initial` or else from
  /// zero.
  HWY_INLINE void start(int64_t rows, int64_t width, ConstRows initial = {}) {
    tall_ = rows > kAmxSide;
    wide_ = width > kAmxSide;
    const Heights heights = tall_ ? Heights{kAmxSide, rows - kAmxSide} : Heights{rows, kAmxSide};
    if (heights.upper != heights_.upper || heights.lower != heights_.lower) configure(heights);
    if (initial.data == nullptr) {
      asm volatile("tilezero %tmm0; tilezero %tmm1; tilezero %tmm2; tilezero %tmm3");
      return;
    }
    load_register<0>(initial);
    if (wide_) load_register<1>(initial.from(0, kAmxSide));
    if (tall_) load_register<2>(initial.from(kAmxSide, 0));
    if (tall_ && wide_) load_register<3>(initial.from(kAmxSide, kAmxSide));
  }

  /// Adds the product of kAmxSide words of each row of `left`, and as many rows of `right`.
  HWY_INLINE void add(ConstRows left, ConstRows right) {
    load_register<kUpper>(left);
    load_register<kFirst>(right);
    multiply<0, kUpper, kFirst>();
    if (wide_) {
      load_register<kSecond>(right.from(0, kAmxSide));
      multiply<1, kUpper, kSecond>();
    }
    if (!tall_) return;
    load_register<kLower>(left.from(kAmxSide, 0));
    multiply<2, kLower, kFirst>();
    if (wide_) multiply<3, kLower, kSecond>();
  }

  /// The same for any multiple of kAmxSide levels.
  HWY_INLINE void add(ConstRows left, ConstRows right, int64_t levels) {
    for (int64_t level = 0; level < levels; level += kAmxSide)
      add(left.from(0, level), right.from(level, 0));
  }

  HWY_INLINE void store_to(Rows out) const {
    store_register<0>(out);
    if (wide_) store_register<1>(out.from(0, kAmxSide));
    if (tall_) store_register<2>(out.from(kAmxSide, 0));
    if (tall_ && wide_) store_register<3>(out.from(kAmxSide, kAmxSide));
  }

  /// Repeats the last step's multiplications without reading memory. The sums must be whole.
  HWY_INLINE void repeat() {
    multiply<0, kUpper, kFirst>();
    multiply<1, kUpper, kSecond>();
    multiply<2, kLower, kFirst>();
    multiply<3, kLower, kSecond>();
  }

 private:
  /// Registers 0 to 3 are the sums. These hold the left matrix's rows and the right one's columns.
  static constexpr int kUpper = 4;
  static constexpr int kLower = 5;
  static constexpr int kFirst = 6;
  static constexpr int kSecond = 7;

  struct Heights {
    int64_t upper = 0;
    int64_t lower = 0;
  };

  /// As LDTILECFG reads it.
  struct Configuration {
    uint8_t palette = 1;
    uint8_t reserved[15] = {};
    uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    uint8_t rows[16];
  };

  HWY_INLINE void configure(Heights heights) {
    heights_ = heights;
    const auto upper = static_cast<uint8_t>(heights.upper);
    const auto lower = static_cast<uint8_t>(heights.lower);
    const Configuration configuration{
        .rows = {upper, upper, lower, lower, upper, lower, kAmxSide, kAmxSide}};
    asm volatile("ldtilecfg %0" : : "m"(configuration));
  }

  template <int kRegister>
  static HWY_INLINE void load_register(ConstRows from) {
    asm volatile("tileloadd (%0,%1,4), %%tmm%c2"
                 :
                 : "r"(from.data), "r"(from.stride), "i"(kRegister)
                 : "memory");
  }

  template <int kRegister>
  static HWY_INLINE void store_register(Rows to) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,4)"
                 :
                 : "r"(to.data), "r"(to.stride), "i"(kRegister)
                 : "memory");
  }

  template <int kSums, int kLeft, int kRight>
  static HWY_INLINE void multiply() {
    if constexpr (kFormat == Format::kInt8) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kLeft), "i"(kRight));
    }
  }

  Heights heights_;
  bool tall_ = false;
  bool wide_ = false;
};

/// A panel's levels after its last whole step, filled with zeros to make another.
class AmxRemainder {
 public:
  HWY_INLINE AmxRemainder(ConstRows panel, int64_t depth)
      : first(depth - depth % kAmxSide), levels(depth % kAmxSide), width_(panel.stride) {
    if (levels == 0) return;
    float* const end = std::copy_n(panel.row(first), levels * width_, words_);
    std::fill(end, words_ + kAmxSide * width_, 0.0F);
  }

  HWY_INLINE ConstRows right() const { return {words_, width_}; }

  const int64_t first;
  const int64_t levels;

 private:
  int64_t width_;
  HWY_ALIGN float words_[kAmxSide * kAmxSums];
};

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
