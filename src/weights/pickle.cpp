#include "weights/pickle.h"

#include <algorithm>
#include <unordered_map>

#include "weights/bytes.h"

namespace australis::weights {
namespace {

using Kind = PickleNode::Kind;

constexpr int kMaxOpcodes = 2'000'000;  // A tensor takes about 30.
constexpr size_t kMaxDepth = 100;
constexpr size_t kMaxArguments = 16;

[[noreturn]] void fail_malformed() { fail("its pickle is damaged. Fetch or save it again."); }

class Machine {
 public:
  Machine(std::string_view bytes, std::span<const std::string> allowed,
          std::deque<PickleNode>& nodes)
      : cursor_(bytes), allowed_(allowed), nodes_(nodes) {}

  const PickleNode* run() {
    for (int count = 0; count < kMaxOpcodes; ++count) {
      const auto opcode = cursor_.read<Opcode>();
      if (opcode == Opcode::stop) return top();
      step(opcode);
    }
    fail("its pickle has more than {} instructions, which is the limit.", kMaxOpcodes);
  }

 private:
  using Items = std::vector<const PickleNode*>;

  void step(Opcode opcode) {
    using enum Opcode;
    // clang-format off
    switch (opcode) {
      case protocol: cursor_.take(1); return;
      case frame: cursor_.take(8); return;
      case none: return push({});
      case real: cursor_.take(8); return push({});
      case yes: case no: return push({Kind::integer, opcode == yes});
      case int1: return push({Kind::integer, cursor_.read<uint8_t>()});
      case int2: return push({Kind::integer, cursor_.read<uint16_t>()});
      case int4: return push({Kind::integer, cursor_.read<int32_t>()});
      case long1: return push_long(cursor_.take(cursor_.read<uint8_t>()));
      case text1: case bytes1: return push_text(cursor_.read<uint8_t>());
      case text4: case bytes4: return push_text(cursor_.read<uint32_t>());
      case bytes8: case byte_array: return push_text(cursor_.read<uint64_t>());
      case empty_tuple: case empty_list: return push_sequence({});
      case empty_dict: return push({Kind::dictionary});
      case tuple1: return push_sequence(pop(1));
      case tuple2: return push_sequence(pop(2));
      case tuple3: return push_sequence(pop(3));
      case tuple: return push_sequence(pop_to_mark());
      case append: return extend(Kind::sequence, pop(1));
      case appends: return extend(Kind::sequence, pop_to_mark());
      case set_item: return extend(Kind::dictionary, pop(2));
      case set_items: return extend(Kind::dictionary, pop_to_mark());
      case mark: return push_mark();
      case put1: return remember(cursor_.read<uint8_t>());
      case put4: return remember(cursor_.read<uint32_t>());
      case memoize: return remember(memo_.size());
      case get1: return recall(cursor_.read<uint8_t>());
      case get4: return recall(cursor_.read<uint32_t>());
      case global: { const auto package = line(); return push_global(package, line()); }
      case stack_global: { const auto two = pop(2); return push_global(two[0]->text, two[1]->text); }
      case reduce: return push_call(pop(2));
      case build: { const auto* state = pop(1)[0]; top()->state = state; return; }
      case persistent_id: return;  // The identifier stands in for its object.
      default: break;
    }
    // clang-format on
    fail("its pickle uses instruction {:#04x}, which plain tensors do not need. Save only those.",
         static_cast<int>(opcode));
  }

  void push(PickleNode node) { stack_.push_back(&nodes_.emplace_back(std::move(node))); }
  void push_text(uint64_t size) { push({.kind = Kind::text, .text = cursor_.take(size)}); }
  void push_sequence(Items items) { push({.kind = Kind::sequence, .items = std::move(items)}); }

  void push_long(std::string_view digits) {
    if (digits.size() > sizeof(int64_t)) return push({});
    int64_t number = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&number, digits.data(), digits.size());
    push({Kind::integer, number});
  }

  void push_global(std::string_view package, std::string_view name) {
    const auto full_name = fmt::format("{:.100}.{:.100}", package, name);
    if (std::ranges::find(allowed_, full_name) == allowed_.end()) {
      fail("its pickle calls for {}, but only plain tensors are read. Save only those.", full_name);
    }
    push({.kind = Kind::global, .text = name});
  }

  void push_call(const Items& function_and_arguments) {
    const auto& function = *function_and_arguments[0];
    const auto& arguments = function_and_arguments[1]->items;
    if (function.kind != Kind::global || arguments.size() > kMaxArguments) fail_malformed();
    if (function.text == "OrderedDict") return push({Kind::dictionary});
    push({.kind = Kind::call, .text = function.text, .items = arguments});
  }

  void push_mark() {
    if (marks_.size() == kMaxDepth) fail("its pickle is nested more than {} deep.", kMaxDepth);
    marks_.push_back(stack_.size());
  }

  PickleNode* top() {
    if (stack_.empty()) fail_malformed();
    return stack_.back();
  }

  Items pop(size_t count) {
    if (count > stack_.size()) fail_malformed();
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    if (marks_.empty()) fail_malformed();
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void extend(Kind kind, const Items& items) {
    if (top()->kind != kind || (kind == Kind::dictionary && items.size() % 2 != 0)) {
      fail_malformed();
    }
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void remember(uint64_t index) { memo_[index] = top(); }

  void recall(uint64_t index) {
    const auto found = memo_.find(index);
    if (found == memo_.end()) fail_malformed();
    stack_.push_back(found->second);
  }

  std::string_view line() {
    const auto text = cursor_.take(std::min(cursor_.rest().find('\n'), cursor_.rest().size()));
    cursor_.take(1);
    return text;
  }

  Cursor cursor_;
  std::span<const std::string> allowed_;
  std::deque<PickleNode>& nodes_;
  std::vector<PickleNode*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleNode*> memo_;
};

}  // namespace

int64_t PickleNode::integer() const {
  if (kind != Kind::integer) fail_malformed();
  return number;
}

std::vector<int64_t> PickleNode::integers() const {
  if (kind != Kind::sequence) fail_malformed();
  std::vector<int64_t> numbers(items.size());
  std::ranges::transform(items, numbers.begin(), &PickleNode::integer);
  return numbers;
}

const PickleNode& PickleNode::operator[](size_t index) const {
  if (index >= items.size()) fail_malformed();
  return *items[index];
}

Pickle::Pickle(std::string_view bytes, std::span<const std::string> allowed)
    : root_(Machine(bytes, allowed, nodes_).run()) {}

}  // namespace australis::weights
