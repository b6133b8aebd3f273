// The op section: ops, regions and the numbering of values.
#include "ir/bytecode/reader.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/bytecode/decoder.hpp"
#include "ir/bytecode/op_form.hpp"
#include "ir/bytecode/upgrade.hpp"
#include "ir/limits.hpp"
#include "ir/verifier.hpp"

namespace hilo::ir {
namespace bytecode {
namespace {

/// The bits that say which parts an op has.
enum Part : std::uint8_t {
  has_attributes = 0x01,
  has_results = 0x02,
  has_operands = 0x04,
  has_successors = 0x08,
  has_regions = 0x10,
  has_use_orders = 0x20,
  has_properties = 0x40,
  unassigned = 0x80,
};

/// An op as far as its regions.
struct OpHead {
  const OpForm* form = nullptr;
  Location location;
  Dictionary attributes;
  std::vector<const Weighed<Type>*> results;
  Values operands;
  std::uint64_t region_count = 0;
  bool is_isolated = false;
};

/// The values of a region that is being read. It reserves all its numbers at once, after those of the regions
/// around it, or from zero if its op is isolated.
struct Scope {
  std::uint64_t first = 0;
  std::uint64_t reserved = 0;
  std::vector<Weighed<Value*>> values = {};
};

/// What a region belongs to.
enum class Owner { file, module, function, op };

/// The order of a value's uses means nothing to the IR.
void skip_use_orders(Cursor& cursor, std::size_t value_count) {
  for (std::size_t left = value_count > 1 ? cursor.count() : 1; left > 0; --left) {
    if (value_count > 1) cursor.varint();
    for (std::uint64_t items = cursor.flagged().value; items > 0; --items) cursor.varint();
  }
}

/// Each property is one varint. This stops counting where no op has as many.
std::size_t count_properties(Cursor cursor) {
  constexpr std::size_t most = 64;
  std::size_t count = 0;
  for (; !cursor.at_end() && count < most; ++count) cursor.varint();
  return count;
}

class ModuleReader {
 public:
  explicit ModuleReader(const SharedBytes& bytes)
      : container_(bytes),
        budget_(bytes.size()),
        decoder_(container_, budget_),
        forms_(container_.op_names.size()) {}

  Module read() && {
    Cursor cursor(container_.ops, "the op section");
    scopes_.emplace_back();
    const auto [op_count, has_arguments] = cursor.flagged();
    if (op_count != 1 || has_arguments) damaged("it does not hold exactly one op at the top");
    read_op(cursor, module_.globals(), Owner::file);
    cursor.expect_end();
    return std::move(module_);
  }

 private:
  const OpForm& form_at(std::uint64_t index) {
    std::optional<OpForm>& form = item_at(forms_, index, "op name");
    if (form) return *form;
    const OpName& name = container_.op_names[index];
    budget_.spend(name.dialect.size() + name.name.size());
    form = find_op_form(name);
    if (!form) container_.unsupported(formatted("the op {}", in_quotes(formatted("vhlo.{}", name.name))));
    return *form;
  }

  void read_properties(Cursor cursor, const OpForm& form, bool was_registered,
                       std::vector<NamedAttribute>& out) {
    if (!was_registered) {
      const Attribute& all = decoder_.attribute(cursor.varint()).value;
      cursor.expect_end();
      if (form.layouts.empty()) {
        out.push_back({std::string(Op::properties_key), all});
      } else {
        out.insert(out.end(), all.as_dictionary().begin(), all.as_dictionary().end());
      }
      return;
    }
    const std::size_t count = form.layouts.empty() ? 0 : count_properties(cursor);
    const auto layout = std::ranges::find(form.layouts, count, &Layout::size);
    if (layout == form.layouts.end()) {
      if (form.is_vhlo) damaged("a {} has {} properties", form.name, count);
      container_.unsupported(formatted("the properties of the op {}", in_quotes(form.name)));
    }
    for (const Property& property : *layout) {
      const auto [index, is_present] =
          property.is_optional ? cursor.flagged() : Flagged{cursor.varint(), true};
      if (is_present) out.push_back({std::string(property.name), decoder_.attribute(index).value});
    }
  }

  /// Each user has its own copy of a dictionary, and walks the lists in it.
  template <class Entries>
  void pay_for(const Entries& entries) {
    for (const NamedAttribute& entry : entries) {
      const std::size_t items = entry.value.is(AttributeKind::list) ? entry.value.as_list().size() : 0;
      budget_.spend(entry.name.size() + (1 + items) * sizeof(Attribute));
    }
  }

  Value* value_at(std::uint64_t number) {
    const auto scope = std::find_if(scopes_.rbegin(), scopes_.rend(),
                                    [&](const Scope& inner) { return inner.first <= number; });
    if (number - scope->first >= scope->values.size())
      damaged("value {} is used before it is defined", number);
    const auto& [value, weight] = scope->values[number - scope->first];
    budget_.spend(weight);
    return value;
  }

  void define(Value* value, std::uint64_t type_weight) {
    budget_.spend(type_weight);
    scopes_.back().values.push_back({value, type_weight});
  }

  OpHead read_head(Cursor& cursor) {
    OpHead head;
    const std::uint64_t name = cursor.varint();
    head.form = &form_at(name);
    const std::uint8_t parts = cursor.byte();
    if ((parts & unassigned) != 0) damaged("an op has a part of an unknown kind");
    head.location = decoder_.location(cursor.varint());

    std::vector<NamedAttribute> attributes;
    if ((parts & has_attributes) != 0) {
      const Dictionary& entries = decoder_.attribute(cursor.varint()).value.as_dictionary();
      attributes.assign(entries.begin(), entries.end());
    }
    if ((parts & has_properties) != 0) {
      const Bytes stored = item_at(container_.properties, cursor.varint(), "property list");
      read_properties({stored, "a property list"}, *head.form, container_.op_names[name].was_registered,
                      attributes);
    }
    pay_for(attributes);
    head.attributes = Dictionary(std::move(attributes));

    if ((parts & has_results) != 0) head.results.resize(cursor.count());
    for (const Weighed<Type>*& type : head.results) type = &decoder_.type(cursor.varint());
    if ((parts & has_operands) != 0) head.operands.resize(cursor.count());
    for (Value*& operand : head.operands) operand = value_at(cursor.varint());
    if ((parts & has_successors) != 0) {
      if (head.form->is_vhlo) damaged("a {} jumps to another block", head.form->name);
      container_.unsupported(
          formatted("the op {}, which jumps to another block", in_quotes(head.form->name)));
    }
    if ((parts & has_use_orders) != 0) skip_use_orders(cursor, head.results.size());
    if ((parts & has_regions) != 0) {
      const auto [count, is_isolated] = cursor.flagged();
      head.region_count = count;
      head.is_isolated = is_isolated;
    }
    return head;
  }

  void read_arguments(Cursor& cursor, Region& region) {
    const std::size_t count = cursor.count();
    for (std::size_t i = 0; i < count; ++i) {
      const auto [index, has_location] = container_.has(Format::optional_argument_locations)
                                             ? cursor.flagged()
                                             : Flagged{cursor.varint(), true};
      const auto& [type, weight] = decoder_.type(index);
      Argument* argument = region.add_argument(type);
      if (has_location) argument->location = decoder_.location(cursor.varint());
      define(argument, weight);
    }
    if (container_.has(Format::use_list_orders) && cursor.byte() != 0) skip_use_orders(cursor, count);
  }

  void read_region(Cursor& cursor, Region& region, Owner owner, bool is_isolated) {
    const std::size_t block_count = cursor.count();
    if (block_count == 0) return;
    if (block_count > 1) container_.unsupported("a region of several blocks");
    // The file and the module have scopes too.
    if (scopes_.size() >= limits::region_depth + 2) {
      fail(ErrorCode::invalid_argument, "regions nest deeper than the limit of {}", limits::region_depth);
    }
    scopes_.push_back({is_isolated ? 0 : scopes_.back().first + scopes_.back().reserved, cursor.count()});
    const auto [op_count, has_arguments] = cursor.flagged();
    if (has_arguments && owner == Owner::module) damaged("the module has arguments");
    if (has_arguments) read_arguments(cursor, region);
    for (std::uint64_t i = 0; i < op_count; ++i) read_op(cursor, region, owner);
    if (const Scope& scope = scopes_.back(); scope.values.size() != scope.reserved) {
      damaged("a region defines {}, not {}", counted(scope.values.size(), "value"), scope.reserved);
    }
    scopes_.pop_back();
  }

  template <class NextRegion>
  void read_regions(Cursor& outer, const OpHead& head, Owner owner, NextRegion next_region) {
    if (head.region_count == 0) return;
    const bool has_section = head.is_isolated && container_.has(Format::region_sections);
    Cursor section(has_section ? container_.read_region_section(outer) : Bytes(), "a region");
    for (std::uint64_t i = 0; i < head.region_count; ++i) {
      read_region(has_section ? section : outer, next_region(), owner, head.is_isolated);
    }
    section.expect_end();
  }

  void read_body(Cursor& cursor, const OpHead& head, Owner owner, Region& body) {
    if (head.region_count != 1 || !head.results.empty() || !head.operands.empty()) {
      damaged("a {} must have one region, and no operands or results", head.form->name);
    }
    read_regions(cursor, head, owner, [&]() -> Region& { return body; });
  }

  void read_module(Cursor& cursor, OpHead& head) {
    module_.name = head.attributes.erase("sym_name").string_or("");
    module_.attributes = std::move(head.attributes);
    module_.location = head.location;
    read_body(cursor, head, Owner::module, module_.globals());
  }

  std::vector<Dictionary> dictionaries(const Attribute& list, std::size_t count, std::string_view noun) {
    std::vector<Dictionary> all;
    for (const Attribute& item : list.as_list()) {
      pay_for(item.as_dictionary());
      all.push_back(item.as_dictionary());
    }
    if (!all.empty() && all.size() != count) {
      fail(ErrorCode::invalid_argument, "it has {}, and attributes for {}", counted(count, noun), all.size());
    }
    return all;
  }

  /// Checks a function against the type that it declares, and hands out its attributes.
  void apply_signature(Function& function, Dictionary attributes) {
    const FunctionType* type = decoder_.function_type(attributes.erase("function_type").as_type());
    if (type == nullptr) fail(ErrorCode::invalid_argument, "its type is not that of a function");
    if (function.is_declaration() && function.body.arguments().empty()) {
      budget_.spend(type->arguments.size() * sizeof(Argument) + type->results.size() * sizeof(Type));
      for (const Type& argument : type->arguments) function.body.add_argument(argument);
      function.declared_results = type->results;
    } else if (function.argument_types() != type->arguments || function.result_types() != type->results) {
      fail(ErrorCode::invalid_argument, "it declares the type ({}) -> ({}), but its body has ({}) -> ({})",
           joined(type->arguments), joined(type->results), joined(function.argument_types()),
           joined(function.result_types()));
    }
    std::size_t index = 0;
    for (Dictionary& entries :
         dictionaries(attributes.erase("arg_attrs"), type->arguments.size(), "argument")) {
      function.body.argument(index++)->attributes = std::move(entries);
    }
    function.result_attributes = dictionaries(attributes.erase("res_attrs"), type->results.size(), "result");
    function.visibility = attributes.erase("sym_visibility").string_or("");
    constexpr std::array visibilities{"", "public", "private", "nested"};
    if (std::ranges::count(visibilities, function.visibility) == 0) {
      fail(ErrorCode::invalid_argument, "a function cannot be {}", in_quotes(function.visibility));
    }
    function.attributes = std::move(attributes);
  }

  void read_function(Cursor& cursor, OpHead& head) {
    const Attribute name = head.attributes.erase("sym_name");
    if (name.string_or("").empty()) fail(ErrorCode::invalid_argument, "a function needs a name");
    Function& function = module_.add_function(name.as_string());
    function.location = head.location;
    in_context(formatted("in function {}", in_quotes(function.name())), [&] {
      read_body(cursor, head, Owner::function, function.body);
      apply_signature(function, std::move(head.attributes));
    });
  }

  /// Where VHLO's ops meet another dialect's, casts stand between two spellings of what is now one type.
  bool skip_identity_cast(const OpHead& head) {
    const auto has_type = [](const Value* value, const Weighed<Type>* type) {
      return value->type() == type->value;
    };
    if (head.form->kind != OpKind::unrealized_conversion_cast || head.region_count != 0 ||
        !std::ranges::equal(head.operands, head.results, has_type)) {
      return false;
    }
    for (std::size_t i = 0; i < head.results.size(); ++i) define(head.operands[i], head.results[i]->weight);
    return true;
  }

  Op& append_op(OpHead& head, Region& region, Owner owner) {
    const OpForm& form = *head.form;
    const bool ends_function = form.is_vhlo && form.kind == OpKind::return_ && owner == Owner::function;
    if (form.kind == OpKind::unknown) budget_.spend(form.name.size());
    Op& op = region.append(
        form.kind == OpKind::unknown
            ? Op::create(form.name, std::move(head.operands), {})
            : Op::create(ends_function ? OpKind::func_return : form.kind, std::move(head.operands), {}));
    op.attributes = std::move(head.attributes);
    op.location = std::move(head.location);
    for (const Weighed<Type>* type : head.results) define(op.add_result(type->value), type->weight);
    try {
      if (form.is_vhlo) upgrade_attributes(form, op.attributes, budget_);
    } catch (const Error& error) {
      throw error.within(describe(op));
    }
    return op;
  }

  void read_op(Cursor& cursor, Region& region, Owner owner) {
    OpHead head = read_head(cursor);
    const OpForm::Role role = head.form->role;
    if (role == OpForm::Role::module && owner == Owner::file) {
      read_module(cursor, head);
    } else if (role == OpForm::Role::function && (owner == Owner::module || owner == Owner::file)) {
      read_function(cursor, head);
    } else if (role != OpForm::Role::op) {
      container_.unsupported(formatted("a nested {}", head.form->name));
    } else if (owner == Owner::file) {
      container_.unsupported(formatted("the op {} in place of a module", in_quotes(head.form->name)));
    } else if (!skip_identity_cast(head)) {
      Op& op = append_op(head, region, owner);
      read_regions(cursor, head, Owner::op, [&]() -> Region& { return op.add_region(); });
    }
  }

  Container container_;
  Budget budget_;
  Decoder decoder_;
  std::vector<std::optional<OpForm>> forms_;
  std::vector<Scope> scopes_;
  Module module_;
};

}  // namespace
}  // namespace bytecode

bool is_bytecode(std::span<const std::byte> bytes) { return as_text(bytes).starts_with(bytecode::magic); }

std::optional<Version> bytecode_version(std::span<const std::byte> bytes) {
  try {
    bytecode::Cursor cursor(bytes, "the file");
    return bytecode::read_header(cursor).release;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Module read_bytecode(const SharedBytes& bytes) {
  Module module = bytecode::ModuleReader(bytes).read();
  verify(module);
  return module;
}

}  // namespace hilo::ir
