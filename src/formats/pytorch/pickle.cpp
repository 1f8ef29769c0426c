#include "formats/pytorch/pickle.h"

#include <unordered_map>

#include "base/limits.h"
#include "base/text.h"
#include "formats/pytorch/byte_reader.h"

namespace tapetum::pytorch {
namespace {

using Kind = Object::Kind;

/// Named as in Python's pickletools.
enum Opcode : uint8_t {
  // clang-format off
  kMark = '(', kEmptyTuple = ')', kStop = '.', kPop = '0', kPopMark = '1', kBinBytes = 'B',
  kShortBinBytes = 'C', kBinFloat = 'G', kBinInt = 'J', kBinInt1 = 'K', kBinInt2 = 'M', kNone = 'N',
  kBinPersId = 'Q', kReduce = 'R', kBinString = 'T', kShortBinString = 'U', kBinUnicode = 'X',
  kEmptyList = ']', kAppend = 'a', kBuild = 'b', kGlobal = 'c', kAppends = 'e', kBinGet = 'h',
  kInst = 'i', kLongBinGet = 'j', kBinPut = 'q', kLongBinPut = 'r', kSetItem = 's', kTuple = 't',
  kSetItems = 'u', kEmptyDict = '}', kProto = 0x80, kNewObj = 0x81, kTuple1 = 0x85, kTuple2 = 0x86,
  kTuple3 = 0x87, kNewTrue = 0x88, kNewFalse = 0x89, kLong1 = 0x8a, kShortBinUnicode = 0x8c,
  kEmptySet = 0x8f, kAddItems = 0x90, kFrozenSet = 0x91, kStackGlobal = 0x93, kMemoize = 0x94,
  kFrame = 0x95,
  // clang-format on
};

class Unpickler {
 public:
  Unpickler(std::string_view bytes, FunctionRef<bool(std::string_view)> is_known,
            std::deque<Object>& objects)
      : input_(bytes), is_known_(is_known), objects_(objects) {}

  const Object* run() {
    for (uint8_t opcode = 0; (opcode = input_.number<uint8_t>()) != kStop;) {
      if (!read_atom(opcode) && !gather(opcode) && !refer(opcode)) {
        fail<ModelError>("its pickle has the instruction {:#04x}, which torch.save does not write",
                         opcode);
      }
    }
    return pop();
  }

 private:
  bool read_atom(uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case kProto: input_.take(1); break;
      case kFrame: input_.take(8); break;
      case kNone: push({}); break;
      case kBinFloat: input_.take(8); push({}); break;
      case kNewTrue: push({Kind::kInteger, 1}); break;
      case kNewFalse: push({Kind::kInteger, 0}); break;
      case kBinInt: push({Kind::kInteger, input_.number<int32_t>()}); break;
      case kBinInt1: push({Kind::kInteger, input_.number<uint8_t>()}); break;
      case kBinInt2: push({Kind::kInteger, input_.number<uint16_t>()}); break;
      case kLong1: push_long(input_.take(input_.number<uint8_t>())); break;
      case kBinUnicode: case kBinString: case kBinBytes: push_text(input_.number<uint32_t>()); break;
      case kShortBinUnicode: case kShortBinString: case kShortBinBytes:
        push_text(input_.number<uint8_t>());
        break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  bool gather(uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case kMark: marks_.push_back(stack_.size()); break;
      case kPop: pop(); break;
      case kPopMark: pop_marked(); break;
      case kEmptyTuple: case kEmptyList: case kEmptySet: push({Kind::kSequence}); break;
      case kEmptyDict: push({Kind::kDict}); break;
      case kTuple1: case kTuple2: case kTuple3:
        push({.kind = Kind::kSequence, .items = pop_last(opcode - kTuple1 + 1)});
        break;
      case kTuple: case kFrozenSet: push({.kind = Kind::kSequence, .items = pop_marked()}); break;
      case kAppend: extend(Kind::kSequence, pop_last(1)); break;
      case kAppends: case kAddItems: extend(Kind::kSequence, pop_marked()); break;
      case kSetItem: extend(Kind::kDict, pop_last(2)); break;
      case kSetItems: extend(Kind::kDict, pop_marked()); break;
      // An object's attributes, such as a state dict's _metadata.
      case kBuild: pop(); break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  bool refer(uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case kBinPut: remember(input_.number<uint8_t>()); break;
      case kLongBinPut: remember(input_.number<uint32_t>()); break;
      case kMemoize: remember(memo_.size()); break;
      case kBinGet: recall(input_.number<uint8_t>()); break;
      case kLongBinGet: recall(input_.number<uint32_t>()); break;
      case kGlobal: case kInst: {
        const std::string_view module = input_.line();
        push_global(module, input_.line());
        return opcode == kGlobal;
      }
      case kStackGlobal: {
        const auto names = pop_last(2);
        push_global(names[0]->text, names[1]->text);
        break;
      }
      case kReduce: case kNewObj: call(); break;
      case kBinPersId: push({.kind = Kind::kPersistent, .items = arguments(pop())}); break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  static void expect_sound(bool holds) {
    if (!holds) throw ModelError("its pickle is damaged; download it again");
  }

  void place(Object* object) {
    if (++placed_ > kMostPickledObjects) {
      fail<ModelError>("its pickle has more than {} objects; save only the state dict",
                       kMostPickledObjects);
    }
    stack_.push_back(object);
  }

  void push(Object object) { place(&objects_.emplace_back(std::move(object))); }

  void push_text(uint64_t size) { push({Kind::kText, 0, std::string(input_.take(size))}); }

  /// Two's complement, lowest byte first.
  void push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) return push({});
    int64_t value = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(&value));
    push({Kind::kInteger, value});
  }

  void push_global(std::string_view module, std::string_view name) {
    std::string whole = fmt::format("{}.{}", module, name);
    if (!is_known_(whole)) {
      fail<ModelError>(
          "its pickle calls {}, and Tapetum runs no code from a checkpoint; if you trust the file, "
          "load it in PyTorch and save only its state dict",
          quote(whole));
    }
    push({Kind::kGlobal, 0, std::move(whole)});
  }

  /// Bounded, since the same long tuple could be copied again and again.
  static std::vector<const Object*> arguments(const Object* tuple) {
    constexpr size_t kMostArguments = 16;
    expect_sound(tuple->kind == Kind::kSequence && tuple->items.size() <= kMostArguments);
    return tuple->items;
  }

  void call() {
    const auto parts = pop_last(2);
    expect_sound(parts[0]->kind == Kind::kGlobal);
    if (parts[0]->text.starts_with("collections.")) return push({Kind::kDict});
    push({Kind::kCall, 0, parts[0]->text, arguments(parts[1])});
  }

  void extend(Kind kind, const std::vector<const Object*>& items) {
    expect_sound(top()->kind == kind && (kind != Kind::kDict || items.size() % 2 == 0));
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void remember(uint64_t key) {
    memo_[key] = top();
    expect_sound(memo_.size() <= kMostPickledObjects);
  }

  void recall(uint64_t key) {
    const auto found = memo_.find(key);
    expect_sound(found != memo_.end());
    place(found->second);
  }

  Object* top() const {
    expect_sound(!stack_.empty());
    return stack_.back();
  }

  const Object* pop() { return pop_last(1).front(); }

  std::vector<const Object*> pop_last(size_t count) {
    expect_sound(count <= stack_.size());
    std::vector<const Object*> items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<const Object*> pop_marked() {
    expect_sound(!marks_.empty() && marks_.back() <= stack_.size());
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  ByteReader input_;
  FunctionRef<bool(std::string_view)> is_known_;
  std::deque<Object>& objects_;
  std::vector<Object*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Object*> memo_;
  size_t placed_ = 0;
};

}  // namespace

Pickle::Pickle(std::string_view bytes, FunctionRef<bool(std::string_view)> is_known)
    : root_(Unpickler(bytes, is_known, objects_).run()) {}

}  // namespace tapetum::pytorch
