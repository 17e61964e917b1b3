"""Endless new text in English, Chinese and code, the same for the same seed."""

import random
import re
import sysconfig
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

_CHINESE = """
我们 他们 你 的 了 在 是 和 有 不 就 也 都 要 会 把 被 对 从 这个
那些 一个 已经 可以 需要 应该 因为 所以 但是 如果 虽然 而且 或者 之后 之前 今天 明年 时间 问题 方法
系统 数据 模型 用户 服务 请求 结果 文件 函数 错误 测试 网络 内存 速度 公司 市场 经济 发展 研究 技术
产品 城市 学校 学生 老师 医院 火车 天气 茶叶 仓库 价格 计划 会议 报告 历史 文化 社会 政府 使用 提供
支持 处理 发现 认为 表示 进行 增加 减少 检查 修改 返回 发送 收到 开始 完成 选择 解决 影响 包括 通过
根据 关于 重要 简单 复杂 准确 稳定 主要 不同 相同 非常 比较 可能 一定 所有 每个 很多 一些 第一 最后
同时 目前 仍然 逐渐 突然 特别
""".split()  # noqa: SIM905


@cache
def _english_words() -> list[str]:
    """The words of Python's reference manual, each as often as it stands there."""
    return re.findall(r"[A-Za-z][a-z’]*[,.]?", " ".join(topics.values()))


@cache
def _code_lines() -> list[str]:
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    lines = (line for module in modules for line in module.read_text(errors="ignore").splitlines())
    return [line for line in lines if line.isascii() and line.strip()]


class Corpus:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def text(self, size: int) -> str:
        """`size` bytes, less a character that the end would split, in paragraphs of all three kinds."""
        paragraphs: list[bytes] = []
        length = 0
        while length < size:
            paragraphs.append(
                self.random.choice((self.english, self.chinese, self.code))().encode() + b"\n\n"
            )
            length += len(paragraphs[-1])
        return b"".join(paragraphs)[:size].decode(errors="ignore")

    def english(self, words: int = 100) -> str:
        return " ".join(self.random.choices(_english_words(), k=words))

    def chinese(self) -> str:
        clauses = ("".join(self.random.choices(_CHINESE, k=self.random.randint(3, 9))) for _ in range(14))
        return "，".join(clauses) + "。"

    def code(self) -> str:
        return "\n".join(self.random.choices(_code_lines(), k=12))
