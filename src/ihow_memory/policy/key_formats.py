"""Credentials that their shape gives away. A pattern's group, if it has one, is the part to hide."""

import re

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/=_-]"

# Lengths are lower bounds, below the vendors' own: a key cut short by a snippet is still hidden.
KEY_FORMATS = {
    "GitHub token": rf"gh[pousr]_{_ALNUM}{{20,}}|github_pat_\w{{20,}}",
    "GitLab token": (
        rf"\b(?:gl(?:pat|ptt|dt|rt|cbt|ft|imt|oas|soat|ffct|agent)-|GR1348941){_URLSAFE}{{20,}}(?:\.\w+)*"
    ),
    "Anthropic key": rf"\bsk-ant-{_URLSAFE}{{20,}}",
    "sk- API key (DeepSeek, OpenAI and others)": rf"(?:\b|_)(sk-{_URLSAFE}{{20,}})",
    "Stripe key": rf"\b[sr]k_(?:live|test|prod)_{_ALNUM}{{16,}}|\bwhsec_{_BASE64}{{20,}}",
    "AWS access key": r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|\bABSK[A-Za-z0-9+/=]{40,}",
    "Google key": rf"AIza{_URLSAFE}{{30,}}|\b(?:GOCSPX-|ya29\.|1//0)[\w.-]{{24,}}",
    "Azure secret": r"\b[\w~.]{3}\dQ~[\w~.-]{30,}",
    "Aliyun access key": rf"\bLTAI{_ALNUM}{{12,}}",
    "Tencent Cloud key": rf"\b[AI]KID{_ALNUM}{{20,}}",
    "Volcengine key": rf"\bAKLT{_URLSAFE}{{20,}}",
    "Baidu Cloud key": r"\b(?:bce-v3/)?ALTAK[\w/-]{20,}",
    "Zhipu key": rf"\b[0-9a-f]{{32}}\.{_ALNUM}{{16}}\b",
    "Hugging Face token": rf"\b(?:hf|api_org)_{_ALNUM}{{30,}}",
    "npm token": rf"\bnpm_{_ALNUM}{{30,}}",
    "PyPI token": rf"pypi-Ag{_URLSAFE}{{20,}}",
    "Docker token": rf"\bdckr_[po]at_{_URLSAFE}{{20,}}",
    "Slack token": r"\b(?:xox[a-z]|xapp)-\d[\w%/+=-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})",
    "chat webhook": (
        r"(?:discord(?:app)?\.com/api/webhooks/\d+/|/bot/v2/hook/|/webhook/send\?key=|office\.com/webhookb2/)"
        r"([\w@/-]{20,})"
    ),
    "Telegram bot token": rf"\d{{8}}:AA{_URLSAFE}{{30,}}",
    "Discord bot token": rf"\b[MNO]{_ALNUM}{{23,27}}\.{_URLSAFE}{{6}}\.{_URLSAFE}{{27,}}",
    "Twilio key": r"\bSK[0-9a-f]{32}\b",
    "SendGrid key": rf"\bSG\.{_URLSAFE}{{16,}}\.{_URLSAFE}{{16,}}",
    "mail service key": r"\bkey-[0-9a-f]{32}\b|\b[0-9a-f]{32}-us\d+\b|\bre_\w{8}_[A-Za-z0-9]{24}\b",
    "Vault token": rf"\bhv[sbr]\.{_URLSAFE}{{24,}}",
    "Terraform token": rf"\b{_ALNUM}{{14}}\.atlasv1\.{_BASE64}{{20,}}",
    "Airtable token": rf"\bpat{_ALNUM}{{14}}\.[0-9a-f]{{32,}}",
    "Doppler token": rf"\bdp\.(?:st|sa|ct)\.(?:[\w-]+\.)?{_ALNUM}{{30,}}",
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    "JSON web token": rf"\beyJ{_URLSAFE}{{8,}}\.ey{_URLSAFE}{{8,}}(?:\.{_URLSAFE}*)?",
    "signed URL": r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature|Signature)=([\w%+/=-]{24,})",
}

# For formats that open with no fixed text.
KEY_CUES = {
    "Azure secret": "Q~",
    "Discord bot token": rf"\.{_URLSAFE}{{6}}\.{_URLSAFE}{{27}}",
    "Terraform token": "atlasv1",
}

# Vendors whose keys are a prefix, then a long random run.
_PREFIXES = {
    "AI service key": (
        "gsk_ xai- pplx- r8_ nvapi- tvly- fw_ csk- tgp_v1_ jina_ pcsk_ lsv2_pt_ lsv2_sk_ sk_ wandb_v1_"
    ),
    "hosting token": (
        "dop_v1_ doo_v1_ dor_v1_ nfp_ rnd_ fo1_ fm1r_ fm2_ HRKU- sbp_ sb_secret_ pscale_tkn_ pscale_pw_ "
        "pscale_oauth_ pul- tskey- sha256~ dapi vcp_ tk-us-"
    ),
    "package registry token": "rubygems_ CLOJARS_ AKCp cmVmdGtu oy2",
    "monitoring token": "glc_ glsa_ eyJrIjoi sntrys_ sntryu_ NRAK- NRII- dt0c01. squ_ sqp_ sqa_ phx_",
    "commerce token": (
        "shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp- EAAA EZAK EZTK shippo_live_ duffel_live_ FLWSECK-"
    ),
    "service token": (
        "ATATT ATBB lin_api_ ntn_ secret_ figd_ PMAK- dp.pt. ops_eyJ xkeysib- CFPAT- CCIPAT_ bkua_ "
        "pnu_ sgp_ rdme_ tfp_ pat-na1- pat-eu1- sl. sk.eyJ p8e- fio-u- EAAM EAAC"
    ),
}
_RANDOM_RUN = rf"{_BASE64}{{22,}}(?:\.{_URLSAFE}{{8,}})*"
KEY_FORMATS |= {
    kind: rf"(?:^|[^\w/+])((?:{'|'.join(map(re.escape, prefixes.split()))}){_RANDOM_RUN})"
    for kind, prefixes in _PREFIXES.items()
}
