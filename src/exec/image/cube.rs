//! The faces of a cube map, after "Cube Map Face Selection" in the Vulkan specification.

/// For each face, the axis and sign of its s, t and major coordinates.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

fn on_face(face: usize, vector: [f64; 3]) -> [f64; 3] {
    FACES[face].map(|(axis, sign)| vector[axis] * sign)
}

/// The face that a direction points at, and the normalised coordinates on it.
pub fn project(direction: [f64; 3]) -> (usize, [f64; 3]) {
    let [x, y, z] = direction.map(f64::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    let face = 2 * axis + usize::from(direction[axis] < 0.0);
    let [s, t, major] = on_face(face, direction);
    (face, [0.5 * s / major + 0.5, 0.5 * t / major + 0.5, 0.0])
}

/// How the coordinates on the face change when the direction changes by `gradient`.
pub fn project_gradient(direction: [f64; 3], gradient: [f64; 3]) -> [f64; 3] {
    let face = project(direction).0;
    let ([s, t, major], [ds, dt, dmajor]) = (on_face(face, direction), on_face(face, gradient));
    let change = |at: f64, by: f64| 0.5 * (major * by - at * dmajor) / (major * major);
    [change(s, ds), change(t, dt), 0.0]
}

/// The texel of the next face that lies at a place just past one edge of `face`.
pub fn across_edge(face: usize, at: [i64; 3], size: i64) -> (usize, [i64; 3]) {
    let centre = |at: i64| (2 * at + 1) as f64 / size as f64 - 1.0;
    let mut direction = [0.0; 3];
    for ((axis, sign), length) in FACES[face].into_iter().zip([centre(at[0]), centre(at[1]), 1.0]) {
        direction[axis] = sign * length;
    }
    let (face, coordinates) = project(direction);
    (face, coordinates.map(|at| ((at * size as f64) as i64).clamp(0, size - 1)))
}
