target_compile_definitions(${target} PRIVATE CAPTURE_REPLAY_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/capture_replay")
