"""Expected names are those of the AAPM TG-263 worksheet."""

import pytest

from segmentation.anatomy.appearance import default_colours, default_window
from segmentation.anatomy.matching import meanings_of
from segmentation.anatomy.names import is_helper, organ_of, side_of
from segmentation.anatomy.organs import ORGANS

SPELLINGS = {
    "Parotid_L": "Lt Parotid, L_Parotid_AI, parotid_gland_left, ParotidL, LtParotid, PAROTIDLT, "
    "Parotis li, Parotide G, Parótida izquierda, Parotide_SX, Gl. parotis links, Parotid (L), "
    "DL_Parotid-Lt, lparotid, OAR_Parotid_L, Parotid_L^auto, Partoid L, parotidgland_l",
    "Parotid_R": "Rt Parotid, R Parotid, Parotis re, Parotide droite, Parotida dcha, Parotis dx",
    "Parotids": "Parotid_Total, both parotids, Parotis bds",
    "SpinalCord": "cord, Spinal Cord, SPINAL_CORD, Myelon, Rückenmark, Rueckenmark, Médula, "
    "Moelle épinière, Midollo spinale, Cord_Spinal, SpinalCord_MVision",
    "Lobe_Temporal_L": "L Temp Lobe, TemporalLobe_Lt, Lobe temporal G",
    "SpinalCanal": "Spinal-Canal, Spinalkanal, Canal médullaire",
    "Brainstem": "Brain Stem, BRAIN_STEM, BrainStem_AI, Hirnstamm, Tronc cérébral, brainstem",
    "Bone_Mandible": "mandible, Mandibula, Unterkiefer, Mandible_Bone, Mandibule",
    "Esophagus": "Oesophagus, Ösophagus, Œsophage, Esófago, Esophag, esophogus",
    "Glnd_Submand_R": "Submandibular-Rt, R SMG, Submand_R, submandibular_gland_right, "
    "SubmandibularGland_R, Rt Submandibula",
    "OpticNrv_L": "Optic-Nerve-Lt, OpticNerve_L, L Opt Nerve, Nerf optique G, N. opticus li, "
    "Sehnerv links, opticnrv l",
    "OpticChiasm": "Chiasm, Chiasma, Optic Chiasm, Chiasma opticum",
    "Cavity_Oral": "Oral Cavity, OralCavity, oralcavity, Mundhöhle, Cavité buccale, Cavo orale",
    "Musc_Constrict_S": "PCM_Sup, superior_pharyngeal_constrictor, Constrictor Sup",
    "Musc_Constrict": "Constrictors, Pharyngeal Constrictors, PharynxConst, pharyngeal consrictors",
    "BrachialPlex_R": "Brachial Plexus R, Plexus brachialis re, BrachialPlexus_Rt",
    "Femur_Head_L": "Femoral Head L, FemHead_L, L Fem Head, Hüftkopf li, Femurkopf links, "
    "Tête fémorale G, FemoralHead_Left",
    "Lung_LUL": "lung_upper_lobe_left, Left Upper Lobe Lung, LUNG_LUL",
    "Lungs": "Total Lung, Lung_Both, Lungen, Poumons, Whole Lung",
    "Lung_R": "Lungs_R, rlung, Poumon D, Pulmón derecho, Long rechts",
    "Rib07_L": "rib_left_7, Rib 7 L, Rib07_L",
    "VB_T01": "vertebrae_T1, VB_T1, BWK 1",
    "VB_L1": "vertebrae_L1, L1 vertebra",
    "LN_Neck_IIA_L": "LN_L_IIA, Neck level 2a left, LN_Neck_IIa_L",
    "LN_Ax_L1_R": "LN_Ax_L1_R, Axilla level 1 nodes right",
    "V_Venacava_I": "inferior_vena_cava, IVC, Vena cava inferior",
    "Bag_Bowel": "Bowel_Bag, BowelBag",
    "Bowel_Small": "small_bowel, Small Intestine, Dünndarm",
    "SeminalVes": "Seminal Vesicles, SemVes, Vésicules séminales",
    "Lens_L": "eye_lens_left, Cristallin G, Linse li",
    "A_LAD": "LAD, left anterior descending artery",
}


@pytest.mark.parametrize("standard", SPELLINGS)
def test_spellings_languages_and_habits_give_the_standard_name(standard):
    spellings = SPELLINGS[standard].split(", ")
    found = {name: (organ := organ_of(name)) and organ.name for name in spellings}
    assert found == dict.fromkeys(spellings, standard)


def test_every_name_of_the_table_means_its_own_organ_on_its_own_side():
    for starred, others in ORGANS.items():
        base = starred.rstrip("*")
        for side in ("_L", "_R") if starred != base else ("",):
            found = {n: (organ := organ_of(n + side)) and organ.name for n in (base, *others)}
            assert found == dict.fromkeys(found, base + side)


@pytest.mark.parametrize(
    "name",
    [
        *("SpinalCord_PRV05", "Cord+5mm", "Lungs-GTV", "Parotid_L-PTV", "Bladder_Wall", "Brain~"),
        *(
            "Parotid_L+R",
            "Parotid L R",
            "Brain-Brainstem",
            "PTV_Prostate",
            "Liver_L",
            "liver tumour",
        ),
        *("liver tumour", "Eye muscles L", "Rib_1_1", "Hip_L", "opt", "Mass_L", "brains", "thorax"),
        *("Cochlear", "Orbital", "Temporal bone L", "Lacrimal bone L", "Ipsi Parotid", "Cord_05"),
        *("Lens_L_Lens_R", "kidney_cyst_left", "Hypophysitis", "Rectum 2", "T1", "Heart-5mm", ""),
    ],
)
def test_a_name_that_says_more_is_not_the_organ(name):
    assert organ_of(name) is None


def test_near_names_stay_apart():
    names = "Parotid_L Carotid_L Ileum Ilium Ureter Urethra Eye_L Orbit_L Lung Lungs Lung_L Brain"
    assert len({organ_of(name).name for name in names.split()}) == len(names.split())


@pytest.mark.parametrize(
    "habit", ["XQ_{}", "{}_v2.1", "{} (Acme)", "zAI {}", "RT_{}", "{}_1", "acme.net {}", "{}^Zen"]
)
def test_a_source_s_own_prefix_or_suffix_is_learnt(habit):
    organs = ["Parotid_L", "Parotid_R", "Brainstem", "Larynx", "SpinalCord"]
    names = [habit.format(organ) for organ in organs]
    meanings = meanings_of({"other": names})
    assert [meanings[name].key for name in names] == organs
    assert not any(meaning.is_helper for meaning in meanings.values())


@pytest.mark.parametrize("habit", ["{}_Wall", "{}_PRV", "PTV_{}", "{} tumour", "{}_3mm", "z{}_opt"])
def test_a_word_that_changes_the_meaning_is_no_suffix_however_common(habit):
    names = [habit.format(organ) for organ in ("Bladder", "Rectum", "Liver", "Stomach")]
    assert not any(meaning.organ for meaning in meanings_of({"a": names}).values())


def test_one_target_is_never_another():
    organs = ["Brain", "Larynx", "Heart", "Liver"]
    targets = [
        "GTV",
        "GTVp",
        "GTVn",
        "GTV_1",
        "GTV_2",
        "CTV",
        "PTV",
        "PTV70",
        "PTV_7000",
        "PTV63",
        "PTV-3",
        "PTV+3",
        "CTV_L",
        "CTV_R",
    ]
    names = [*targets, *(f"{organ}_1" for organ in organs)]
    meanings = meanings_of({"a": names, "b": ["PTV_70_AI", "gtv p"]})
    assert len({meanings[name].key for name in targets}) == len(targets)
    assert meanings["PTV_70_AI"].key == meanings["PTV70"].key
    assert meanings["gtv p"].key == meanings["GTVp"].key


def test_other_names_match_in_any_order_unless_they_subtract():
    same = ["Humeral Head L", "left_head_humerus", "humeralhead_l"]
    different = ["Humeral Head R", "Heart-Lung", "Lung-Heart", "Lung not Heart", "Heart not Lung"]
    keys = [one.key for one in meanings_of({"a": [*same, *different]}).values()]
    assert len(set(keys[:3])) == 1 and len(set(keys)) == 1 + len(different)


def test_a_doubtful_letter_is_a_side_only_beside_its_partner():
    meanings = meanings_of({"a": ["Parotide_S", "Parotide_D"], "b": ["Lung_I"]})
    assert [one.organ and one.key for one in meanings.values()] == ["Parotid_L", "Parotid_R", None]


def test_helpers_are_told_from_organs_and_targets():
    helpers = (
        "BODY, External, Outer Contour, Körper, CouchSurface, Couch Interior, Ring1, ring_PTV, "
        "zPTV_opt, z_Lung, _temp, SpinalCord_PRV05, PRV cord, Cord+5mm, Brainstem 3mm, Lungs-GTV, "
        "Body-PTV, Bolus_5mm, Dose 95[%], Artifact, BODY_AI, PTV_eval, Avoid post"
    )
    others = (
        "PTV70, PTV-3, CTV+5mm, GTV-Lung, Skin, Zunge, Zygoma, vertebral body, Opt Nerve L, "
        "ring enhancing, tumour, label 1, foreground, Ear_External_L, Opt tract L, xiphoid"
    )
    assert [name for name in helpers.split(", ") if not is_helper(name)] == []
    assert [name for name in others.split(", ") if is_helper(name)] == []
    assert not meanings_of({"a": ["head", "body", "tail"]})["body"].is_helper


def test_sides_of_names_that_are_not_in_the_table():
    names = ["autochthon_left", "GTV_R", "L1", "L 1", "Lung_RML", "CTV_LR", "Brain"]
    assert list(map(side_of, names)) == ["L", "R", "", "", "R", "", ""]


def test_each_structure_gets_a_colour_of_its_own_and_its_organ_s_window():
    names = [f"label {n}" for n in range(300)] + ["cord", "GTV"]
    colours = default_colours(names, taken=["#ffd60a"])
    assert len({*colours.values(), "#ffd60a"}) == len(names) + 1
    assert colours["cord"] == default_colours(["SpinalCord"])["SpinalCord"]
    windows = map(default_window, ["Lunge li", "Mandible", "Parotid_L", "nodule"])
    assert list(windows) == ["lung", "bone", "soft tissue", ""]
