use base64::Engine;
use htx_testkit::{Mcp, assert_has};
use image::{Rgb, RgbImage};
use serde_json::{Value, json};

use super::with_files;

pub fn shown(client: &mut Mcp, tool: &str, arguments: Value) -> RgbImage {
    let result = client.call(tool, arguments);
    let bytes =
        base64::prelude::BASE64_STANDARD.decode(result["content"][1]["data"].as_str().expect("an image")).unwrap();
    assert!(bytes.len() <= 1 << 20);
    assert_eq!(result["content"][1]["mimeType"], image::guess_format(&bytes).unwrap().to_mime_type());
    image::load_from_memory(&bytes).unwrap().into_rgb8()
}

#[test]
fn an_image_is_upright_cropped_and_within_its_budget() {
    let project = with_files();
    let mut client = project.mcp();
    let photo = shown(&mut client, "image_read", json!({"path": "data/turned.jpg", "max_side": 40}));
    assert!(photo.dimensions() == (20, 40) && photo[(10, 5)][0] > 200 && photo[(10, 35)][2] > 200);
    let lower = shown(&mut client, "image_read", json!({"path": "data/turned.jpg", "crop": [10, 60, 500, 500]}));
    assert!(lower.dimensions() == (30, 20) && lower[(0, 0)][2] > 200);
    client.error("image_read", json!({"path": "data/turned.jpg", "crop": "40,0,5,5"}), "invalid_input");
    assert_eq!(shown(&mut client, "image_read", json!({"path": "data/dim.tiff"})).into_raw(), [0, 0, 0, 255, 255, 255]);
    assert_eq!(
        shown(&mut client, "image_read", json!({"path": "data/floats.tiff"})).into_raw(),
        [0, 0, 0, 255, 255, 255]
    );
    assert_has(&client.text("image_info", json!({"path": "data/floats.tiff"})), "first of 2 pages");
    image::RgbaImage::new(2, 2).save(project.path("clear.png")).unwrap();
    assert_eq!(shown(&mut client, "image_read", json!({"path": "clear.png"}))[(0, 0)], Rgb([255; 3]));
    let noise = |x: u32, y: u32| {
        Rgb([7, 11, 13].map(|turn| {
            (x * 700 + y).wrapping_mul(2_654_435_761).rotate_left(turn).wrapping_mul(40_503).to_be_bytes()[0]
        }))
    };
    RgbImage::from_fn(700, 700, noise).save(project.path("noise.bmp")).unwrap();
    assert_eq!(shown(&mut client, "image_read", json!({"path": "noise.bmp"})).width(), 700);
}

#[test]
fn a_wrong_name_a_cut_file_and_a_bomb_each_say_what_they_are() {
    let project = with_files();
    let mut client = project.write("text.png", "a,b\n").write("empty.png", "").mcp();
    std::fs::copy(project.path("data/turned.jpg"), project.path("photo.png")).unwrap();
    assert_has(&client.text("image_info", json!({"path": "photo.png"})), "JPEG, 40 x 80");
    RgbImage::new(9, 9).save(project.path("small.bmp")).unwrap();
    let mut bytes = std::fs::read(project.path("small.bmp")).unwrap();
    project.write("cut.bmp", &bytes[..90]);
    bytes[18..26].copy_from_slice(&[0, 0xc0, 0, 0, 0, 0xc0, 0, 0]);
    project.write("bomb.bmp", bytes);
    client.error("image_read", json!({"path": "bomb.bmp"}), "too_large");
    for (path, why) in [("text.png", "is no PNG"), ("empty.png", "is empty"), ("cut.bmp", "cut short")] {
        assert_has(&client.error("image_read", json!({"path": path}), "unreadable"), why);
    }
}
