#include "iree/interface.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ir/text_reader.hpp"
#include "iree/installation.hpp"

namespace hilo::iree {
namespace {

using ir::Attribute;

constexpr std::string_view record_key = "hilo.interface";

// Those of the pinned release.
constexpr std::uint32_t bytecode_major = 17;
constexpr std::uint32_t bytecode_minor = 0;
constexpr std::uint32_t hal_version = 7;

[[noreturn]] void fail_as_damaged() {
  fail(ErrorCode::corrupt_data, "the module's record of the function's types is damaged");
}

const formats::VmFunction& function_in(const formats::VmModule& module, std::string_view name) {
  if (name.empty() && module.functions.size() == 1) return module.functions.front();
  const auto found =
      std::ranges::find(module.functions, name.empty() ? "main" : name, &formats::VmFunction::name);
  if (found != module.functions.end()) return *found;
  std::vector<std::string_view> names(module.functions.size());
  std::ranges::transform(module.functions, names.begin(), &formats::VmFunction::name);
  fail(ErrorCode::not_found, "there is no public function {}; the module has {}",
       in_quotes(name.empty() ? "main" : name), in_quotes(joined(names)));
}

// Takes "(a, b {c, d})" off the front of `text`, and gives its items.
std::vector<std::string_view> take_list(std::string_view& text) {
  std::vector<std::string_view> items;
  std::size_t start = text.find('(');
  bool is_quoted = false;
  for (std::size_t at = start, depth = 0; at < text.size(); ++at) {
    const char letter = text[at];
    is_quoted = is_quoted != (letter == '"');
    if (is_quoted) continue;
    if (std::string_view("(<{[").find(letter) != std::string_view::npos) ++depth;
    if (std::string_view(")>}]").find(letter) != std::string_view::npos) --depth;
    if (depth > 1 || (depth == 1 && letter != ',')) continue;
    if (at > start + 1) items.push_back(trimmed(text.substr(start + 1, at - start - 1)));
    start = at;
    if (depth > 0) continue;
    text.remove_prefix(at + 1);
    return items;
  }
  fail_as_damaged();
}

// From "%input0: tensor<4xi8> {iree.abi.encoding = tensor<4xui8>}", where the second type is the true one.
Type declared_type(std::string_view item) {
  constexpr std::string_view encoding = "iree.abi.encoding = ";
  if (item.find("iree.abi.output") != std::string_view::npos) {
    fail(ErrorCode::unsupported,
         "the function writes into an argument, which Hilo's buffers do not allow: {}", in_quotes(item));
  }
  const std::string_view lead = item.find(encoding) == std::string_view::npos ? ": " : encoding;
  const std::size_t at = item.find(lead);
  if (at == std::string_view::npos) fail_as_damaged();
  std::string_view spelling = item.substr(at + lead.size());
  spelling = spelling.substr(0, spelling.find_first_of(" ,}"));
  const auto type = spelling.starts_with("tensor<") ? ir::parse_type(spelling).to_public() : std::nullopt;
  if (!type || (type->dtype() != DType::boolean && bit_width(type->dtype()) < 8)) {
    fail(ErrorCode::unsupported,
         "the function takes or gives {}, and Hilo passes tensors of whole bytes only", in_quotes(spelling));
  }
  return *type;
}

std::vector<Type> take_types(std::string_view& declaration) {
  std::vector<Type> types;
  for (const std::string_view item : take_list(declaration)) types.push_back(declared_type(item));
  return types;
}

Attribute attribute_of(const Type& type) { return Attribute::type(ir::Type::from(type)); }

template <class Items, class Convert>
Attribute list_of(const Items& items, const Convert& convert) {
  std::vector<Attribute> list;
  list.reserve(items.size());
  for (const auto& item : items) list.push_back(convert(item));
  return Attribute::list(std::move(list));
}

Attribute attribute_of_site(const HostSite& site) {
  const auto attribute_of_result = [](const HostSite::Result& result) {
    return Attribute::dictionary(
        {{"type", attribute_of(result.type)},
         {"passed", attribute_of(result.passed)},
         {"alias",
          result.alias ? Attribute::integer(static_cast<std::int64_t>(*result.alias)) : Attribute()}});
  };
  return Attribute::dictionary({{"label", Attribute::string(static_cast<char>(site.kind) + site.name)},
                                {"config", Attribute::dictionary(site.config)},
                                {"operands", list_of(site.operands, attribute_of)},
                                {"results", list_of(site.results, attribute_of_result)}});
}

Type type_in(const Attribute& attribute) {
  const std::optional<Type> type = attribute.as_type().to_public();
  if (!type) fail_as_damaged();
  return *type;
}

HostSite site_in(const Attribute& record) {
  const std::string& label = record["label"].as_string();
  if (label.empty()) fail_as_damaged();
  HostSite site{static_cast<passes::HostCallKind>(label.front()),
                label.substr(1),
                record["config"].as_dictionary(),
                {},
                {}};
  for (const Attribute& operand : record["operands"].as_list()) site.operands.push_back(type_in(operand));
  for (const Attribute& result : record["results"].as_list()) {
    site.results.push_back({type_in(result["type"]), type_in(result["passed"]), std::nullopt});
    if (!result["alias"]) continue;
    site.results.back().alias = result["alias"].as_integer();
    if (site.results.back().alias >= site.operands.size()) fail_as_damaged();
  }
  return site;
}

// A flag such as --iree-input-demote-f64-to-f32 changes the types, and the code would misread the bytes.
std::vector<Parameter> recorded_parameters(const Attribute& record, std::span<const Type> passed) {
  std::vector<Parameter> parameters;
  std::size_t next = 0;
  for (const Attribute& one : record.as_list()) {
    const Type& type = parameters.emplace_back(Parameter{type_in(one)}).type;
    if (type.is_token()) continue;
    if (next == passed.size() || passed[next].byte_size() != type.byte_size()) {
      fail(ErrorCode::invalid_argument,
           "the compiler's flags changed a {} of the function's signature{}; keep the types with flags such "
           "as "
           "--iree-input-demote-f64-to-f32=false",
           type, next == passed.size() ? "" : formatted(" into a {}", passed[next]));
    }
    ++next;
  }
  return parameters;
}

}  // namespace

void require_runnable(const formats::VmModule& module) {
  const auto refuse = [](bool is_older, const std::string& evidence) {
    fail(ErrorCode::unsupported,
         "it was compiled by {} release of IREE than {}, which is the one that Hilo runs ({}). Compile it "
         "again with that release, or with `hilo compile`",
         is_older ? "an older" : "a newer", pinned_release(), evidence);
  };
  if (module.bytecode_major != bytecode_major || module.bytecode_minor > bytecode_minor) {
    refuse(module.bytecode_major < bytecode_major,
           formatted("its bytecode has version {}.{}, not {}.{}", module.bytecode_major,
                     module.bytecode_minor, bytecode_major, bytecode_minor));
  }
  for (const auto& [name, version] : module.dependencies) {
    if (name == "hal" && version > hal_version) {
      refuse(false, formatted("it wants version {} of the HAL, not {}", version, hal_version));
    }
    if (name != "hal" && name != import_module) {
      fail(ErrorCode::unsupported, "it imports IREE's module {}, which Hilo does not provide",
           in_quotes(name));
    }
  }
}

Interface Interface::read(const formats::VmModule& module, std::string_view function) {
  require_runnable(module);
  const auto& [name, reflection] = function_in(module, function);
  const auto declared = reflection.find("iree.abi.declaration");
  if (declared == reflection.end()) {
    fail(ErrorCode::unsupported, "the module does not record the types of {}", in_quotes(name));
  }
  std::string_view declaration = declared->second;
  const auto recorded = reflection.find(record_key);
  Interface interface{name, {}, {}, {}, {}, recorded != reflection.end(), declaration.starts_with("async")};
  // The name stands there unquoted, and may have brackets of its own.
  if (const auto at = declaration.find("@" + name); at != std::string_view::npos)
    declaration.remove_prefix(at + 1 + name.size());
  interface.passed_arguments = take_types(declaration);
  interface.passed_results = take_types(declaration);

  Signature& signature = interface.signature;
  if (!interface.is_hilos) {
    for (const Type& type : interface.passed_arguments) signature.arguments.push_back({type});
    for (const Type& type : interface.passed_results) signature.results.push_back({type});
    return interface;
  }
  const Attribute record = ir::parse_attribute(recorded->second);
  signature.arguments = recorded_parameters(record["arguments"], interface.passed_arguments);
  signature.results = recorded_parameters(record["results"], interface.passed_results);
  for (const Attribute& site : record["host_calls"].as_list()) interface.host_sites.push_back(site_in(site));
  return interface;
}

Attribute reflection_for(const ir::Types& arguments, const ir::Types& results,
                         std::span<const HostSite> host_sites) {
  const Attribute record = Attribute::dictionary({{"arguments", list_of(arguments, Attribute::type)},
                                                  {"results", list_of(results, Attribute::type)},
                                                  {"host_calls", list_of(host_sites, attribute_of_site)}});
  return Attribute::dictionary({{std::string(record_key), Attribute::string(to_string(record))}});
}

}  // namespace hilo::iree
