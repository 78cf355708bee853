/// Gives each function of a trace's JSON form samples on its first lines of assembly.
fn add_samples(trace: &mut serde_json::Value) {
    let instructions: Vec<_> = (0..60).map(|line| (line, 0.004)).collect();
    let mut functions = Vec::new();
    for (index, run) in trace["runs"].as_array().unwrap().iter().enumerate() {
        let named = run["ir"]["entities"].as_array().unwrap().iter().filter(|it| it["kind"] == "function");
        functions.extend(named.map(|it| {
            serde_json::json!({"run": index, "symbol": it["name"], "share": 0.24, "instructions": instructions})
        }));
    }
    let outside = serde_json::json!([{"file": "libm.so.6", "function": "sin", "share": 0.1}]);
    trace["samples"] = serde_json::json!({"origin": "a.out", "count": 900, "functions": functions, "outside": outside});
}
