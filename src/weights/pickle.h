#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace australis::weights {

enum class Opcode : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  bytes4 = 'B',
  bytes1 = 'C',
  real = 'G',
  int4 = 'J',
  int1 = 'K',
  int2 = 'M',
  none = 'N',
  persistent_id = 'Q',
  reduce = 'R',
  text4 = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  get1 = 'h',
  get4 = 'j',
  put1 = 'q',
  put4 = 'r',
  set_item = 's',
  tuple = 't',
  set_items = 'u',
  empty_dict = '}',
  protocol = 0x80,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  yes = 0x88,
  no = 0x89,
  long1 = 0x8a,
  text1 = 0x8c,
  bytes8 = 0x8e,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  byte_array = 0x96,
};

/// A Python object as a pickle describes it. A call is recorded, and never made.
struct PickleNode {
  enum class Kind { opaque, integer, text, sequence, dictionary, global, call };

  Kind kind = Kind::opaque;
  int64_t number = 0;
  std::string_view text;                 ///< Also bytes, and the bare name of a global or a call.
  std::vector<const PickleNode*> items;  ///< Elements, arguments, or keys and values in turn.
  const PickleNode* state = nullptr;

  /// These fail if the object is something else.
  int64_t integer() const;
  std::vector<int64_t> integers() const;
  const PickleNode& operator[](size_t index) const;
};

/// The objects in a pickle. They point into its bytes.
class Pickle {
 public:
  /// Refuses any global that is not among `allowed`, each given as "module.name".
  Pickle(std::string_view bytes, std::span<const std::string> allowed);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleNode& root() const { return *root_; }

 private:
  // One flat store: neither deep nesting nor a cycle can make anything recurse.
  std::deque<PickleNode> nodes_;
  const PickleNode* root_;
};

}  // namespace australis::weights
