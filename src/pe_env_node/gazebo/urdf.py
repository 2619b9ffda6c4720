"""Each robot's URDF, translated from the SDF that Gazebo is given, so that the two cannot differ."""

from xml.etree.ElementTree import Element, SubElement, fromstring

from pe_core.errors import PeError
from pe_core.game import Game
from pe_env_node.gazebo.models import model_for
from pe_env_node.gazebo.scene import colour_of, robot_sdf
from pe_env_node.gazebo.templates import render

_NO_POSE = "0 0 0 0 0 0"


def urdf_of(game: Game, robot: int, prefix: str) -> Element:
    """Links are named as their TF frames are: `PREFIX/base_link` and so on."""
    model = fromstring(_sdf(game, robot))
    urdf, places = Element("robot", name=game.robot_names[robot]), {}

    def frame(link: str | None) -> str:
        return f"{prefix}/{'base_link' if link == 'base' else link}"

    for link in model.iter("link"):
        places[link.get("name")] = [float(word) for word in link.findtext("pose", _NO_POSE).split()[:3]]
        own = SubElement(urdf, "link", name=frame(link.get("name")))
        own.extend(_shape(part) for part in link if part.tag in ("visual", "collision"))
    for joint in model.findall("joint"):
        parent, child = joint.findtext("parent"), joint.findtext("child")
        own = SubElement(urdf, "joint", name=joint.get("name", ""), type="continuous")
        SubElement(own, "parent", link=frame(parent))
        SubElement(own, "child", link=frame(child))
        offset = (f"{to - start:g}" for to, start in zip(places[child], places[parent], strict=True))
        SubElement(own, "origin", xyz=" ".join(offset))
        SubElement(own, "axis", xyz=joint.findtext("axis/xyz", ""))
    return urdf


def _sdf(game: Game, robot: int) -> str:
    try:
        return robot_sdf(game, model_for(game), robot)
    except PeError:  # it plays only in the built-in world
        return render("disc", radius=game.bodies()[robot].radius, colour=colour_of(game, robot))


def _shape(part: Element) -> Element:
    made, pose = Element(part.tag), part.findtext("pose", _NO_POSE).split()
    SubElement(made, "origin", xyz=" ".join(pose[:3]), rpy=" ".join(pose[3:]))
    for shape in part.iterfind("geometry/*"):
        SubElement(SubElement(made, "geometry"), shape.tag, {size.tag: size.text or "" for size in shape})
    if rgba := part.findtext("material/diffuse"):
        SubElement(SubElement(made, "material", name=rgba.replace(" ", "_")), "color", rgba=rgba)
    return made
