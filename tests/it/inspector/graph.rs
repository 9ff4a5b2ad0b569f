//! The drawn graph is read back from the screen, as a person would follow its lines.

use std::collections::{BTreeMap, BTreeSet};

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

use super::Session;
use super::made_up::MadeUp;

/// The box of each block, from its title.
fn boxes(session: &Session) -> BTreeMap<usize, Rect> {
    let at = |x: u16, y: u16| session.screen[(x, y)].symbol();
    let titles =
        session.screen.area.positions().filter(|it| it.y > 2 && it.x > 2 && at(it.x, it.y) == "b");
    let found = titles.filter_map(|Position { x, y }| {
        let digits = (x + 1..).map(|x| at(x, y)).take_while(|it| it.parse::<u8>().is_ok());
        let block = digits.collect::<String>().parse().ok()?;
        let left = (1..x).rev().find(|&x| at(x, y) == "╭")?;
        let right = (x..).find(|&x| at(x, y) == "╮")?;
        Some((block, Rect::new(left, y, right - left + 1, 2)))
    });
    found.collect()
}

/// The blocks whose arrows are reached from the line that starts below `port`.
fn follow(screen: &Buffer, boxes: &BTreeMap<usize, Rect>, port: Position) -> BTreeSet<usize> {
    let (mut reached, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![(port.x, port.y + 1, (0, 1))];
    while let Some((x, y, (across, down))) = pending.pop() {
        let symbol = screen[(x, y)].symbol();
        if let Some((&block, _)) = boxes.iter().find(|(_, area)| area.contains((x, y).into())) {
            assert!(matches!((symbol, down), ("▼", 1) | ("┬", -1)), "a line runs into b{block}");
            reached.extend((symbol == "▼").then_some(block));
            continue;
        }
        let ways = [
            ("│▲├┤┴┼╯╰", (0, -1)),
            ("│▲├┤┬┼╮╭", (0, 1)),
            ("─┤┴┬┼╯╮", (-1, 0)),
            ("─├┴┬┼╰╭", (1, 0)),
        ];
        let ways = ways.into_iter().filter(|way| way.0.contains(symbol)).map(|way| way.1);
        let crosses = across != 0 && "│▲".contains(symbol);
        let ways: Vec<(i16, i16)> = if crosses { vec![(across, 0)] } else { ways.collect() };
        assert!(crosses || ways.contains(&(-across, -down)), "a line breaks off at {x}, {y}");
        for way in ways.into_iter().filter(|&way| seen.insert((x, y, way))) {
            pending.push((x.wrapping_add_signed(way.0), y.wrapping_add_signed(way.1), way));
        }
    }
    reached
}

fn drawn(blocks: &[Vec<usize>]) -> Session {
    let shader = MadeUp { blocks: blocks.to_vec(), ..MadeUp::default() };
    let mut session = Session::new(shader.document(), Size::new(130, 110));
    session.step("lift").keys("2 z -");
    session
}

#[test]
fn each_edge_of_any_graph_leads_to_its_target_alone() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..super::rounds(40) {
        let count = random.usize(2..10);
        let mut targets = || {
            (0..[0, 1, 1, 2, 2, 2, 4][random.usize(..7)]).map(|_| random.usize(1..count)).collect()
        };
        let blocks: Vec<Vec<usize>> = (0..count).map(|_| targets()).collect();
        let session = drawn(&blocks);
        println!("{blocks:?}\n{}", session.text());
        let boxes = boxes(&session);
        assert_eq!(boxes.len(), count);
        for (&block, area) in &boxes {
            let ports =
                area.positions().filter(|&at| at.y > area.y && session.screen[at].symbol() == "┬");
            let reached: BTreeSet<_> =
                ports.flat_map(|port| follow(&session.screen, &boxes, port)).collect();
            assert_eq!(reached, blocks[block].iter().copied().collect(), "from b{block}");
        }
    }
}

#[test]
fn what_follows_a_loop_is_drawn_below_all_of_it() {
    let boxes = boxes(&drawn(&[vec![1], vec![2, 3], vec![], vec![4], vec![5], vec![1]]));
    assert!(boxes[&2].y > boxes[&5].y);
}

#[test]
fn the_zoom_levels_keep_phis_with_their_inputs() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    session.app.resize(Size::new(100, 90));
    session.keys("2 z").shows("loop merge").shows("· merge of").shows("· continue of");
    session.shows("= Phi b").shows("; joins r0.").shows("BranchConditional").shows("▲");
    session.keys("-").shows("· headers").shows("= Phi b").lacks("BranchConditional");
    session.keys("+ +").shows("· listing").shows("= Phi b").shows("─▶").lacks("▼");
}

#[test]
fn the_structurizer_says_why_it_added_a_block() {
    let blocks = vec![vec![1, 2], vec![2, 3], vec![1, 3], vec![]];
    let mut session =
        Session::new(MadeUp { blocks, ..MadeUp::default() }.document(), Size::new(200, 120));
    let graph = session.step("structure").shows("block").pane(2);
    let added = graph.iter().position(|line| line.contains("+b")).expect("an added block");
    assert!(graph[added + 1].contains("; "), "{}", session.text());
}

#[test]
fn divergent_blocks_are_shaded_on_request() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    session.lacks("divergent").keys("v").shows("· divergent").shows("╌");
    session.keys("2").answer("/", "· divergent").shows("divergent since BranchConditional");
}
