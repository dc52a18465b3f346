use wavelaunch_search::{
    Expression, MakeParameter, MakeSpace, Names, Parameter, Result, Rng, Space, SpaceBuilder, Value,
};

pub fn grid<'a>(names: &[&str], last: i32) -> SpaceBuilder<'a> {
    Space::builder(
        names
            .iter()
            .map(|name| Parameter::new(name, 1..=last).unwrap()),
    )
}

fn listing(space: &Space) -> Vec<String> {
    (0..space.size())
        .map(|index| space.config(index).to_string())
        .collect()
}

fn refusal(result: Result<Space>) -> String {
    result.map(|space| space.size()).unwrap_err().to_string()
}

#[test]
fn expressions_constants_and_closures_restrict_together() {
    let mut constants = Names::new();
    constants.set_list("ProblemSize", [12]).unwrap();
    let space = grid(&["x", "y"], 12)
        .constants(constants)
        .require("x * y == ProblemSize[0]")
        .require_with(|config| config.get("x").and_then(Value::as_int) < Some(4))
        .build()
        .unwrap();
    assert_eq!(listing(&space), ["x=1, y=12", "x=2, y=6", "x=3, y=4"]);
    assert_eq!(space.cartesian_size(), 144);
    assert_eq!(space.find(&[2.into(), 6.0.into()]), Some(1));
    assert_eq!(space.find(&[2.into(), 5.into()]), None);
    assert_eq!(space.find_positions(&[2, 3]), Some(2));
    assert_eq!(
        listing(&space.subset(|index| index % 2 == 1).unwrap()),
        ["x=2, y=6"]
    );
}

fn random_expression(depth: usize, rng: &mut Rng) -> String {
    if depth == 0 {
        return rng
            .pick(&["a", "b", "c", "a", "b", "one", "0", "2", "-3", "0.5"])
            .unwrap()
            .to_owned();
    }
    let [x, y, z] = [depth - 1, rng.below(depth), 0].map(|depth| random_expression(depth, rng));
    let operators = [
        "+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", ">", ">=", "and", "or", "**",
    ];
    match rng.below(12) {
        0 => format!("(not {x})"),
        1 => format!("min(-{x}, max({y}, {z}))"),
        2 => format!("({x} <= {y} < {z})"),
        _ => format!("({x} {} {y})", rng.pick(&operators).unwrap()),
    }
}

#[test]
fn building_agrees_with_evaluating_each_configuration() {
    let values = |text| {
        Expression::parse(text)
            .unwrap()
            .values(&Names::new())
            .unwrap()
    };
    let parameters = [
        ("a", "[-7, 0, 3, 4, 2**53 - 1, 2**53 + 1]"),
        ("b", "[0, 2, -2.5, 0.1, True]"),
        ("c", "[1, 6]"),
        ("one", "1"),
    ]
    .map(|(name, text)| Parameter::new(name, values(text)).unwrap());
    let whole = Space::builder(parameters.clone()).build().unwrap();
    let (mut rng, mut built) = (Rng::new(2), 0);
    for _ in 0..2000 {
        // The wrapping keeps an outermost `and` in one piece.
        let text = format!("{} or 0", random_expression(3, &mut rng));
        let expression = Expression::parse(&text).unwrap();
        let holds = (0..whole.size())
            .map(|index| expression.holds(Names::new().set_all(whole.config(index).iter())));
        let expected = holds
            .collect::<Result<Vec<_>>>()
            .and_then(|holds| whole.subset(|index| holds[index]));
        let found = Space::builder(parameters.clone()).require(&text).build();
        built += usize::from(found.is_ok());
        assert_eq!(
            found.ok().as_ref().map(listing),
            expected.ok().as_ref().map(listing),
            "{text}"
        );
    }
    assert!(built > 500, "{built}");
}

#[test]
fn one_restriction_can_guard_another_in_either_order() {
    let divides = || grid(&["x", "y", "z"], 4).require("x % (y - 1) == 0");
    assert_eq!(divides().require("y * z > z").build().unwrap().size(), 28);
    assert!(refusal(divides().build()).starts_with("division by zero, when x=1, y=1"));
}

#[test]
fn a_constant_part_of_a_restriction_is_evaluated_once() {
    // Making the inner range in each round would pass the limit on steps.
    let builder = grid(&["x"], 4).require("all(range(9999) and x > 2 for i in range(9999))");
    assert_eq!(listing(&builder.build().unwrap()), ["x=3", "x=4"]);
}

#[test]
fn pruning_reaches_spaces_that_could_never_be_listed() {
    let names: Vec<String> = (0..30).map(|index| format!("p{index}")).collect();
    let chain: Vec<String> = (0..29)
        .map(|i| format!("p{} == p{}", i * 7 % 30, (i + 1) * 7 % 30))
        .collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    assert_eq!(
        grid(&names, 16)
            .require(&chain.join(" and "))
            .build()
            .unwrap()
            .size(),
        16
    );
    assert!(refusal(grid(&names, 16).build()).contains("limit of 10000000 valid"));
    assert!(refusal(grid(&names, 17).build()).contains("150 bits"));
}

#[test]
fn bad_spaces_say_what_is_wrong() {
    assert!(refusal(grid(&["x", "x"], 2).build()).contains("two parameters named `x`"));
    assert!(
        refusal(grid(&["x"], 9).require("x > 2").require("x > 9").build()).contains("    x > 9\n")
    );
    assert!(refusal(grid(&["x"], 9).require_with(|_| false).build()).contains("a closure"));
    assert!(refusal(grid(&["x"], 9).require("y").build()).contains("the names are x"));
    let slow = "sum(x for i in range(10**6)) > y";
    assert!(refusal(grid(&["x", "y"], 999).require(slow).build()).contains("2000000000 steps"));
    assert!(Parameter::new("x", 0..0).is_err() && Parameter::new("x", 0..i64::MAX).is_err());
    let endless = (0..).map(|index| Parameter::new(&format!("p{index}"), 0..999));
    assert!(
        Parameter::collect(endless)
            .unwrap_err()
            .to_string()
            .contains("130 bits")
    );
    let long = format!("x{}", " ".repeat(90_000));
    assert!(
        refusal(
            (0..12)
                .fold(grid(&["x"], 9), |builder, _| builder.require(&long))
                .build()
        )
        .contains("bytes in all")
    );
    assert_eq!(Space::builder([]).build().unwrap().size(), 1);
}

#[test]
fn a_list_of_configurations_makes_a_space() {
    let parameters = vec![
        Parameter::new("n", [4, 2, 4]).unwrap(),
        Parameter::new("s", ["a", "b"]).unwrap(),
    ];
    let row = |n: i32, s: &str| [Value::from(n), s.into()];
    let space =
        Space::from_configs(parameters.clone(), [row(2, "a"), row(4, "b"), row(2, "a")]).unwrap();
    assert_eq!(listing(&space), ["n=4, s=b", "n=2, s=a"]);
    let stray = Space::from_configs(parameters, [row(3, "a")]);
    assert_eq!(
        refusal(stray),
        "configuration 1: 3 is not among the values of `n`"
    );
}

#[test]
fn neighbours_and_nearest_agree_with_a_scan() {
    let space = grid(&["x", "y", "z"], 7)
        .require("(x + y * z) % 3")
        .build()
        .unwrap();
    let mut rng = Rng::new(3);
    for index in 0..space.size() {
        for reach in [1, usize::MAX] {
            let is_neighbour = |&other: &usize| {
                let gaps = (0..3).map(|p| {
                    space
                        .config(index)
                        .position(p)
                        .abs_diff(space.config(other).position(p))
                });
                matches!(gaps.filter(|&gap| gap > 0).collect::<Vec<_>>()[..], [gap] if gap <= reach)
            };
            let mut found = space.neighbours(index, reach);
            found.sort_unstable();
            assert_eq!(
                found,
                (0..space.size()).filter(is_neighbour).collect::<Vec<_>>()
            );
        }
        let point = [(); 3].map(|()| 1.4 * rng.unit() - 0.2);
        let distance = |i: usize| {
            space
                .point(i)
                .iter()
                .zip(point)
                .map(|(x, y)| (x - y) * (x - y))
                .sum::<f64>()
        };
        let expected = (0..space.size())
            .step_by(5)
            .min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        assert_eq!(space.nearest(&point, |index| index % 5 == 0), expected);
    }
}
