#include <algorithm>
#include <array>
#include <hilo/device.hpp>
#include <hilo/error.hpp>
#include <hilo/weights.hpp>
#include <set>

#include "build_flags.hpp"
#include "inspect.hpp"

namespace hilo::cli {
namespace {

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) text += concat(text.empty() ? "" : separator, item);
  return text;
}

void add_versions(Description& description, const Program& program, const ProgramInfo& info) {
  Rows rows;
  const auto add = [&](const char* key, const char* label, const Json& value, const std::string& shown) {
    if (shown.empty()) return;
    description.json[key] = value;
    rows.push_back({label, shown});
  };
  const std::string format(to_string(program.format()));
  add("format", "format", format, format);
  add("stablehlo_version", "StableHLO", info.stablehlo_version, info.stablehlo_version);
  add("jax_version", "JAX", info.jax_version, info.jax_version);
  add("calling_convention", "calling convention", info.calling_convention,
      info.calling_convention > 0 ? concat(info.calling_convention) : "");
  add("platforms", "platforms", info.platforms, joined(info.platforms, ", "));
  add("device_count", "devices", info.device_count, concat(info.device_count));
  description.text += table(rows);

  description.json["goes_to_engine_unchanged"] = !info.unread_reason.empty();
  if (info.unread_reason.empty()) return;
  description.json["unread_reason"] = info.unread_reason;
  description.text += "\nThe module goes to the engine unchanged, since Hilo cannot read it:\n  " +
                      printable(info.unread_reason) + '\n';
}

void add_parameters(Description& function, const std::string& role,
                    const std::vector<Parameter>& parameters) {
  Json list = Json::array();
  Rows rows;
  for (const Parameter& parameter : parameters) {
    Json json = json_of(parameter.name, parameter.type);
    std::vector<std::string> notes;
    if (!parameter.source_name.empty()) {
      json["source_name"] = parameter.source_name;
      notes.push_back(parameter.source_name);
    }
    if (parameter.is_dropped) {
      json["dropped"] = true;
      notes.emplace_back("(dropped)");
    }
    if (const auto result = parameter.aliased_result) {
      json["aliased_result"] = *result;
      notes.push_back(concat("(can be donated to result ", *result, ')'));
    }
    rows.push_back(
        {concat("    ", rows.size()), parameter.name, to_string(parameter.type), joined(notes, " ")});
    list.push_back(std::move(json));
  }
  function.json[role + "s"] = list;
  function.text += "  " + counted(parameters.size(), role) + '\n' + table(rows);
}

// Of a bare module that Hilo cannot read, only the engine knows the signature.
Signature signature_of(const Program& program, const std::string& function, bool is_read) {
  if (is_read || (program.format() != ProgramFormat::text && program.format() != ProgramFormat::bytecode)) {
    return program.signature(function);
  }
  return compile(program).signature();
}

void add_functions(Description& description, const Program& program, bool is_read) {
  std::vector<std::string> names = program.functions();
  if (const auto code = program.precompiled(); !code.empty()) {  // A bundle runs what it was compiled for.
    std::ranges::stable_partition(names,
                                  [&](const std::string& name) { return name == code.front().function; });
  }
  Json functions = Json::array();
  for (const std::string& name : names) {
    Description function{{{"name", name}}, "\nfunction " + printable(name) + '\n'};
    try {
      const Signature signature = signature_of(program, name, is_read);
      add_parameters(function, "argument", signature.arguments);
      add_parameters(function, "result", signature.results);
      if (functions.empty()) {
        for (const char* list : {"arguments", "results"}) description.json[list] = function.json[list];
      }
    } catch (const Error& error) {
      if (!is_read || error.code() != ErrorCode::unsupported) {
        description.fault = error.what();
        continue;
      }
      function.json["reason"] = error.cause();
      function.text += "  cannot be called: " + printable(error.cause()) + '\n';
    }
    functions.push_back(std::move(function.json));
    description.text += function.text;
  }
  description.json["functions"] = functions;
}

void add_op_counts(Description& description, const ProgramInfo& info) {
  std::vector<std::pair<std::string, std::size_t>> counts(info.op_counts.begin(), info.op_counts.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& entry) { return entry.second; });
  std::size_t total = 0;
  Rows rows;
  for (const auto& [name, count] : counts) {
    rows.push_back({"  " + name, concat(count)});
    total += count;
  }
  description.json["op_counts"] = info.op_counts;
  if (total > 0) description.text += '\n' + counted(total, "op") + '\n' + table(rows);
}

// An export's VJP is a module of its own, with its own custom calls.
std::set<std::string> custom_calls_of(const Program& program, const ProgramInfo& info) {
  std::set<std::string> targets(info.custom_calls.begin(), info.custom_calls.end());
  if (info.platforms.empty()) return targets;
  for (const std::string& function : program.functions()) {
    for (const std::string& target : program.info(function).custom_calls) targets.insert(target);
  }
  return targets;
}

void add_custom_calls(Description& description, const std::set<std::string>& targets) {
  description.json["custom_calls"] = Json::array();
  if (targets.empty()) return;
  std::optional<Device> device;
  try {
    device = Device::open();
  } catch (const Error& error) {
    report(concat("cannot tell which custom calls have a handler: ", error.what()));
  }
  const Progress progress("looking for handlers");
  Rows rows;
  for (const std::string& target : targets) {
    const Json has_handler = device ? Json(device->has_handler(target)) : Json();
    description.json["custom_calls"].push_back({{"target", target}, {"has_handler", has_handler}});
    rows.push_back({"  " + target, has_handler == false ? "no handler on " + device->uri() : ""});
  }
  description.text += '\n' + counted(targets.size(), "custom call") + '\n' + table(rows);
}

void add_weights(Description& description, const Program& program) {
  const std::vector<Parameter> bound = program.bound_arguments();
  const WeightsInfo info = weights_info(program);
  if (bound.empty() && info.prepared_bytes == 0) return;
  const char* precision = std::array{"f32", "bf16", "int8"}.at(static_cast<std::size_t>(info.precision));
  Rows rows;
  description.json["weights"] = Json::array();
  for (const Parameter& weight : bound) {
    description.json["weights"].push_back(json_of(weight.name, weight.type));
    rows.push_back({"  " + weight.name, to_string(weight.type), weight.is_dropped ? "(dropped)" : ""});
  }
  description.json["weight_bytes"] = info.bound_bytes;
  description.json["prepared_weight_bytes"] = info.prepared_bytes;
  description.json["precision"] = precision;
  description.text +=
      concat('\n', counted(bound.size(), "bound weight"), ", ", size_text(info.bound_bytes), "; precision ",
             precision,
             "; prepared: ", info.prepared_bytes > 0 ? size_text(info.prepared_bytes) : "left to the cache",
             '\n', table(rows));
}

void add_precompiled(Description& description, const Precompiled& code) {
  description.json["executables"].push_back({{"function", code.function},
                                             {"signature", to_string(code.signature)},
                                             {"engine", code.engine},
                                             {"engine_build", code.engine_build},
                                             {"features", code.features},
                                             {"bytes", code.byte_size}});
  description.text += "\ncompiled function " + printable(code.function) + '\n' +
                      table({{"  types", to_string(code.signature)},
                             {"  engine", code.engine + ", build " + code.engine_build},
                             {"  processor", joined(code.features, " ")},
                             {"  size", size_text(code.byte_size)}});
}

}  // namespace

Description describe_program(const Program& program) {
  const ProgramInfo info = program.info();
  Description description{Json::object(), ""};
  add_versions(description, program, info);
  add_functions(description, program, info.unread_reason.empty());
  add_weights(description, program);
  add_op_counts(description, info);
  add_custom_calls(description, custom_calls_of(program, info));
  for (const Precompiled& code : program.precompiled()) add_precompiled(description, code);
  return description;
}

}  // namespace hilo::cli
