#pragma once

#include <optional>
#include <span>
#include <type_traits>

#include "config/forms.h"

namespace australis::config {

struct Key {
  std::string name;  ///< Dotted: `train.epochs`.
  std::string help;  ///< Its entry in `australis init --keys` and docs/configuration.md.
  std::function<void(const Value&)> read;
  std::function<std::string()> write;
  bool required = false;
  std::optional<Value> given;
};

/// The keys of a configuration, each bound to the field that it sets. A field's value before
/// reading is the key's default, and `null` asks for that default.
///
///     keys.add("train.epochs", train.epochs, form::integer(1), "Passes over the period.");
class Keys {
 public:
  template <typename Field, typename T>
  Key& add(std::string name, Field& field, const Form<T>& form, std::string help = {}) {
    return keys_.emplace_back(
        Key{std::move(name), std::move(help),
            [&field, form](const Value& value) { field = static_cast<Field>(form.read(value)); },
            [&field, form] {
              if constexpr (std::is_same_v<Field, std::optional<T>>) {
                return field ? form.write(*field) : "null";
              } else {
                return form.write(static_cast<T>(field));
              }
            }});
  }

  /// Matches a file's map to the keys. Refuses one that is unknown, or given twice.
  void take(const Value& map);
  /// Replaces what `value.name` was given. A map for a whole section replaces only its entries.
  void override_with(const Value& value);
  /// Sets the fields, in the order of their declaration. Reports several faults at once.
  void read();
  /// Sets one field alone, ahead of those whose forms depend on it.
  void read(std::string_view name);

  std::span<const Key> all() const { return keys_; }

 private:
  Key* find(std::string_view name);
  bool is_section(std::string_view name) const;
  void assign(const std::string& name, const Value& value, bool overriding);
  [[noreturn]] void refuse_unknown(const std::string& name, const Value& value) const;

  std::vector<Key> keys_;
};

/// Reads one map into the fields that `keys` are bound to, and the reverse.
void read_record(Keys& keys, const Value& map);
std::string write_record(const Keys& keys);

namespace form {

/// A map with fixed keys, for use inside a list or another map.
template <typename T>
Form<T> record(const std::function<void(Keys&, T&)>& declare) {
  return {[declare](const Value& value) {
            T fields{};
            Keys keys;
            declare(keys, fields);
            read_record(keys, value);
            return fields;
          },
          [declare](T fields) {
            Keys keys;
            declare(keys, fields);
            return write_record(keys);
          }};
}

}  // namespace form
}  // namespace australis::config
