add_dependencies(${target} capture_replay)
target_compile_definitions(${target} PRIVATE CAPTURE_REPLAY_PROGRAM="$<TARGET_FILE:capture_replay>")
