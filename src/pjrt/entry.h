#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "pjrt/abi.h"

// Makes table entries of C++ functions. No exception passes one.
namespace tenfold::pjrt {

/// Runs `body` and turns whatever it throws into an error.
Status* guarded(void (*body)(void*), void* arguments);

template <typename Result, typename Parameter>
Parameter parameter_of(Result (*)(Parameter&));

/// For a function that takes the whole struct.
template <auto function>
Status* entry(void* arguments) {
  using Arguments = decltype(parameter_of(function));
  return guarded([](void* raw) { function(*static_cast<Arguments*>(raw)); }, arguments);
}

template <typename Subject>
struct ActionArguments {
  Header header;
  Subject* subject;
};

template <typename Subject, typename Answer>
struct QueryArguments {
  Header header;
  Subject* subject;
  Answer answer;
};

template <typename Lambda>
using SubjectOf = decltype(parameter_of(+Lambda()));

template <typename Lambda>
void run_action(ActionArguments<SubjectOf<Lambda>>& arguments) {
  Lambda()(*arguments.subject);
}

template <typename Lambda, typename Answer>
void run_query(QueryArguments<SubjectOf<Lambda>, Answer>& arguments) {
  static_assert(std::is_trivially_copyable_v<Answer>);
  struct Fields {
    Answer answer;
  };
  const Fields fields{Lambda()(*arguments.subject)};
  // An older caller's struct may end before the last fields.
  constexpr size_t kStart = sizeof(ActionArguments<void>);
  const size_t room = std::max(arguments.header.struct_size, kStart) - kStart;
  std::memcpy(static_cast<void*>(&arguments.answer), &fields, std::min(room, sizeof(fields)));
}

template <typename Subject>
void run_destructor(ActionArguments<Subject>& arguments) {
  delete arguments.subject;
}

/// For a struct that holds only the object that the lambda takes.
template <typename Lambda>
Entry action(Lambda) {
  return entry<run_action<Lambda>>;
}

/// For a struct that holds an object and then the answer, laid out as the lambda's result is.
template <typename Lambda>
Entry query(Lambda) {
  using Answer = std::invoke_result_t<Lambda, SubjectOf<Lambda>&>;
  return entry<run_query<Lambda, Answer>>;
}

template <typename Subject>
Entry destructor() {
  return entry<run_destructor<Subject>>;
}

// Each file of the plugin fills its own slots.
void add_error_functions(Api& api);
void add_event_functions(Api& api);
void add_client_functions(Api& api);
void add_buffer_functions(Api& api);
void add_transfer_functions(Api& api);
void add_executable_functions(Api& api);
void add_execute_function(Api& api);
void add_extensions(Api& api);

}  // namespace tenfold::pjrt
